pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_path(RAPIDJSON_FOLDER rapidjson/reader.h REQUIRED)

tensorbench_library(base
    SOURCES atomic_output.cpp child_process.cpp data_set_format.cpp documents.cpp file_kind.cpp gpu_choice.cpp
            gpus.cpp input_file.cpp installation.cpp json_parser.cpp json_text.cpp machine.cpp mapped_file.cpp
            text.cpp torch_build.cpp units.cpp yaml_parser.cpp
    LINK yaml-cpp::yaml-cpp PkgConfig::UTF8PROC ${CMAKE_DL_LIBS})
target_include_directories(base SYSTEM PRIVATE "${RAPIDJSON_FOLDER}")
configure_file(version.h.in "${CMAKE_CURRENT_BINARY_DIR}/generated/version.h")
target_include_directories(base PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/generated")
