tensorbench_library(inspection
    SOURCES comparison.cpp export.cpp inventory.cpp statistics.cpp value_pieces.cpp
    LINK formats)
