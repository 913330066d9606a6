# With TENSORBENCH_FUZZ, which run.sh sets, these are libFuzzer programs. Otherwise each runs the files that
# it is given, for test_mutations.py.
option(TENSORBENCH_FUZZ "Link the fuzz targets with libFuzzer, which needs clang" OFF)

tensorbench_library(fuzz_replay SOURCES replay.cpp LINK base)
set_target_properties(fuzz_replay PROPERTIES EXCLUDE_FROM_ALL ON)

function(tensorbench_fuzzer name)
    tensorbench_program(fuzz_${name} ${ARGN})
    set_target_properties(fuzz_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    add_dependencies(tests fuzz_${name})
    if(TENSORBENCH_FUZZ)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    endif()
endfunction()

tensorbench_fuzzer(pickle SOURCES pickle.cpp LINK formats)
tensorbench_fuzzer(torch SOURCES checkpoint.cpp LINK inspection)
tensorbench_fuzzer(safetensors SOURCES checkpoint.cpp LINK inspection)
tensorbench_fuzzer(gguf SOURCES checkpoint.cpp LINK inspection)
tensorbench_fuzzer(training SOURCES training.cpp LINK inspection)
target_compile_definitions(fuzz_training PRIVATE
    DISTRIBUTED_FOLDER="${PROJECT_SOURCE_DIR}/tests/inspection/saved/distributed")
tensorbench_fuzzer(tree SOURCES tree.cpp LINK contraction)
tensorbench_fuzzer(requests SOURCES requests.cpp LINK embedding)
tensorbench_fuzzer(events SOURCES events.cpp LINK job)
tensorbench_fuzzer(documents SOURCES documents.cpp LINK embedding job models)
tensorbench_fuzzer(snapshot SOURCES snapshot.cpp LINK snapshots)
