# Apart from the rest, so that reading a contraction tree loads no other library.
tensorbench_library(pickle
    SOURCES pickle.cpp pickle_calls.cpp pickle_heap.cpp pickle_numpy.cpp pickle_text.cpp wrong_file.cpp)
