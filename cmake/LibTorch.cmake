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
if(NOT EXISTS "${TORCH_ROOT}/lib/libtorch_cpu.so")
    message(FATAL_ERROR "No LibTorch in '${TORCH_ROOT}'. Run packaging/run.sh --build-only to install it, "
                        "or set TORCH_ROOT to the folder of PyTorch or LibTorch 2.11 or newer.")
endif()

add_library(libtorch INTERFACE IMPORTED)
target_include_directories(libtorch INTERFACE
    "${TORCH_ROOT}/include" "${TORCH_ROOT}/include/torch/csrc/api/include")
target_link_libraries(libtorch INTERFACE "${TORCH_ROOT}/lib/libtorch_cpu.so" "${TORCH_ROOT}/lib/libc10.so")

# No symbol of torch_cuda is used by name: loading it is what registers the GPU's operators.
if(EXISTS "${TORCH_ROOT}/lib/libtorch_cuda.so")
    target_link_libraries(libtorch INTERFACE
        "-Wl,--push-state,--no-as-needed" "${TORCH_ROOT}/lib/libtorch_cuda.so" "-Wl,--pop-state")
endif()
