tensorbench_library(probe SOURCES probe.cpp LINK base)
tensorbench_library(scripts TORCH SOURCES exchange_file.cpp script_model.cpp weight_matching.cpp LINK probe formats)
tensorbench_library(built_in_model TORCH SOURCES built_in_model.cpp LINK networks)
