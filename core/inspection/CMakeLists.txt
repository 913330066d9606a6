tensorbench_library(inspection
    SOURCES
        adapter.cpp architecture.cpp comparison.cpp export.cpp inventory.cpp statistics.cpp trainer_state.cpp
        value_pieces.cpp
    LINK formats models)
