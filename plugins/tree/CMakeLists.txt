tensorbench_library(tree_tool
    SOURCES
        aim.cpp circuit.cpp cost_report.cpp optimization.cpp search_tasks.cpp step_text.cpp task_roster.cpp
        trade_off.cpp tree_tables.cpp tree_tool.cpp
    LINK contraction job memory)

tensorbench_plugin(tree SOURCES tree.cpp LINK tree_tool)
tensorbench_plugin(tree MODULE tree_timed TORCH
    SOURCES slice_tasks.cpp time_report.cpp tree_timed.cpp
    LINK tree_tool contraction_timing networks)
