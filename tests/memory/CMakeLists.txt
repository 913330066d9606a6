tensorbench_test(test_memory SOURCES cards_test.cpp cuda_rules_test.cpp longest_sequence_test.cpp search_test.cpp trace_test.cpp LINK memory)
tensorbench_test(test_dry_run TORCH SOURCES dry_run_test.cpp LINK memory_torch)
