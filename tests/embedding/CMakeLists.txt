tensorbench_test(embedding_test SOURCES kernel_test.cpp thread_test.cpp requests_test.cpp LINK embedding)
tensorbench_test(embedding_training_test SOURCES training_report_test.cpp training_test.cpp LINK embed_tool)
tensorbench_test(embedding_torch_test TORCH SOURCES device_test.cpp LINK embedding_torch)
