# Apart from the rest, so that reading a contraction tree loads no other library.
tensorbench_library(pickle
    SOURCES
        pickle/pickle.cpp pickle/pickle_calls.cpp pickle/pickle_heap.cpp pickle/pickle_numpy.cpp
        pickle/pickle_text.cpp
    LINK base Boost::headers)

find_package(ZLIB REQUIRED)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)

tensorbench_library(formats
    SOURCES
        dtype.cpp encodings.cpp tensor_view.cpp
        checkpoints/distributed_reader.cpp checkpoints/gguf_reader.cpp checkpoints/gguf_types.cpp
        checkpoints/tensor_subclass.cpp checkpoints/torchao.cpp checkpoints/trainer_folder.cpp
        checkpoints/checkpoint.cpp checkpoints/checkpoint_folder.cpp checkpoints/file_readers.cpp
        checkpoints/python_values.cpp checkpoints/safetensors_reader.cpp
        checkpoints/safetensors_writer.cpp checkpoints/tensor_stream.cpp checkpoints/torch_object.cpp
        checkpoints/torch_reader.cpp checkpoints/torch_tensor.cpp checkpoints/torch_writer.cpp
        checkpoints/weight_names.cpp checkpoints/zip_reader.cpp checkpoints/zip_writer.cpp
        data/recorded_requests.cpp data/token_data.cpp data/token_file.cpp
    LINK base pickle ZLIB::ZLIB PkgConfig::LIBZIP)
