pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

tensorbench_library(base
    SOURCES atomic_output.cpp child_process.cpp documents.cpp installation.cpp machine.cpp mapped_file.cpp
            text.cpp units.cpp
    LINK yaml-cpp::yaml-cpp PkgConfig::UTF8PROC)
configure_file(version.h.in "${CMAKE_CURRENT_BINARY_DIR}/generated/version.h")
target_include_directories(base PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/generated")
