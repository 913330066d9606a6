tensorbench_library(probe SOURCES probe.cpp LINK base)
