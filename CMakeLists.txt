cmake_minimum_required(VERSION 3.25)
project(Tensorbench VERSION 0.1.0 LANGUAGES CXX)

option(TENSORBENCH_GUI "Build the window, which needs Qt" ON)
option(TENSORBENCH_TORCH "Build the modules that need LibTorch" ON)
option(TENSORBENCH_TESTS "Offer the `tests` target" ON)
option(TENSORBENCH_SANITIZE "Build with ASan and UBSan" OFF)
option(TENSORBENCH_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Toolchain)
include(Dependencies)
include(Targets)

tensorbench_add_subfolders(core)
tensorbench_add_subfolders(plugins)
if(TENSORBENCH_GUI)
    tensorbench_add_folder(ui)
endif()
add_subdirectory(app)
add_subdirectory(packaging)

# The build tree has the installed layout, so the programs find their files in one way.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/resources" "${PROJECT_BINARY_DIR}/share/tensorbench" SYMBOLIC)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tensorbench")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python" "${PROJECT_BINARY_DIR}/lib/tensorbench/python" SYMBOLIC)

if(TENSORBENCH_TESTS)
    enable_testing()
    add_custom_target(tests)
    tensorbench_add_subfolders(tests)
endif()
