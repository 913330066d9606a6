# Defines the target `libtorch`. find_package(Torch) would demand a CUDA toolkit, so the libraries
# are linked directly.

if(DEFINED ENV{TORCH_ROOT})
    set(TORCH_ROOT "$ENV{TORCH_ROOT}")
endif()
if(NOT TORCH_ROOT)
    set(data_home "$ENV{XDG_DATA_HOME}")
    if(NOT data_home)
        set(data_home "$ENV{HOME}/.local/share")
    endif()
    file(GLOB TORCH_ROOT "${data_home}/tensorbench/venv/lib/python3*/site-packages/torch")
endif()
if(NOT EXISTS "${TORCH_ROOT}/lib/libtorch_cpu.so" OR NOT EXISTS "${TORCH_ROOT}/include/torch/headeronly/version.h")
    message(FATAL_ERROR "No LibTorch in '${TORCH_ROOT}'. Run packaging/run.sh --build-only to install it, "
                        "or set TORCH_ROOT to the folder of PyTorch or LibTorch 2.11 or newer.")
endif()

add_library(libtorch INTERFACE IMPORTED)
target_include_directories(libtorch INTERFACE
    "${TORCH_ROOT}/include" "${TORCH_ROOT}/include/torch/csrc/api/include")
target_link_libraries(libtorch INTERFACE "${TORCH_ROOT}/lib/libtorch_cpu.so" "${TORCH_ROOT}/lib/libc10.so")
# LibTorch's error macros would write its folder into the packages.
target_compile_options(libtorch INTERFACE "-fmacro-prefix-map=${TORCH_ROOT}/=")
# The linker need not find the NVIDIA libraries that LibTorch depends on. A build of the wheel has none.
target_link_options(libtorch INTERFACE LINKER:--allow-shlib-undefined)

# libtorch_cuda is not linked: the worker loads it where there is a driver (core/job/libtorch.cpp).

file(READ "${TORCH_ROOT}/include/torch/headeronly/version.h" version_header)
string(REGEX MATCH "\"([0-9]+\\.[0-9]+\\.[^\"]+)\"" quoted_version "${version_header}")
set(TORCH_VERSION "${CMAKE_MATCH_1}")
if(TORCH_VERSION VERSION_LESS 2.11)
    message(FATAL_ERROR "LibTorch in '${TORCH_ROOT}' is ${TORCH_VERSION}; 2.11 or newer is needed.")
endif()

# These links let the build tree find the LibTorch and the Python that it was built with.
set(private_folder "${PROJECT_BINARY_DIR}/lib/tensorbench")
file(MAKE_DIRECTORY "${private_folder}")
file(CREATE_LINK "${TORCH_ROOT}" "${private_folder}/libtorch" SYMBOLIC)
get_filename_component(python_environment "${TORCH_ROOT}/../../../.." ABSOLUTE)
file(CREATE_LINK "${python_environment}" "${private_folder}/venv" SYMBOLIC)

# The wheel ships the headers of a newer fmt without its compiled part, and they would hide the
# system's. A folder that holds only the system's fmt therefore comes first.
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/system-fmt")
file(CREATE_LINK "${fmt_headers}/fmt" "${PROJECT_BINARY_DIR}/system-fmt/fmt" SYMBOLIC)
target_include_directories(libtorch BEFORE INTERFACE "${PROJECT_BINARY_DIR}/system-fmt")
