# libFuzzer targets, which run.sh builds in a tree of their own.
option(TENSORBENCH_FUZZ "Build the fuzz targets, which need clang" OFF)
if(NOT TENSORBENCH_FUZZ)
    return()
endif()

function(tensorbench_fuzzer name)
    tensorbench_program(fuzz_${name} ${ARGN})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

tensorbench_fuzzer(pickle SOURCES pickle.cpp LINK formats)
tensorbench_fuzzer(torch SOURCES checkpoint.cpp LINK formats)
tensorbench_fuzzer(safetensors SOURCES checkpoint.cpp LINK formats)
tensorbench_fuzzer(tokenizer SOURCES tokenizer.cpp LINK formats)
