pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

tensorbench_library(base
    SOURCES atomic_output.cpp child_process.cpp documents.cpp file_kind.cpp input_file.cpp installation.cpp
            json_text.cpp machine.cpp mapped_file.cpp object_builder.cpp text.cpp units.cpp yaml_text.cpp
    LINK yaml-cpp::yaml-cpp PkgConfig::UTF8PROC)
configure_file(version.h.in "${CMAKE_CURRENT_BINARY_DIR}/generated/version.h")
target_include_directories(base PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/generated")
