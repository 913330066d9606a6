# Apart from the rest, so that reading a contraction tree loads no other library.
tensorbench_library(pickle
    SOURCES pickle.cpp pickle_calls.cpp pickle_heap.cpp pickle_numpy.cpp pickle_text.cpp
    LINK base)

find_package(ZLIB REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8>=10.40)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

tensorbench_library(formats
    SOURCES
        # Tensors
        dtype.cpp tensor_view.cpp
        # Reading checkpoints
        checkpoint.cpp checkpoint_folder.cpp file_readers.cpp large_json.cpp python_values.cpp
        safetensors_reader.cpp torch_object.cpp torch_reader.cpp torch_tensor.cpp weight_names.cpp zip_reader.cpp
        # Writing them
        safetensors_writer.cpp tensor_stream.cpp torch_writer.cpp zip_writer.cpp
        # Tokens
        added_tokens.cpp byte_pair_model.cpp split_pattern.cpp time_allowance.cpp token_data.cpp token_file.cpp
        tokenizer.cpp unicode.cpp word_splitter.cpp
    LINK base pickle ZLIB::ZLIB PkgConfig::PCRE2 PkgConfig::UTF8PROC)
