tensorbench_library(snapshots
    SOURCES
        explanation.cpp growth.cpp history.cpp origins.cpp out_of_memory.cpp phases.cpp recording.cpp steps.cpp
    LINK memory pickle)
