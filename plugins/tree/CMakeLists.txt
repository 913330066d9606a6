tensorbench_library(tree_tool
    SOURCES circuit.cpp cost_report.cpp optimization.cpp step_text.cpp tree_tables.cpp tree_tool.cpp
    LINK contraction)

tensorbench_plugin(tree SOURCES tree.cpp LINK tree_tool)
tensorbench_plugin(tree MODULE tree_timed TORCH
    SOURCES time_report.cpp tree_timed.cpp
    LINK tree_tool contraction_timing networks)
