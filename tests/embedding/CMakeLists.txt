tensorbench_test(embedding_test SOURCES kernel_test.cpp requests_test.cpp LINK embedding)
tensorbench_test(embedding_torch_test TORCH SOURCES device_test.cpp LINK embedding_torch)
