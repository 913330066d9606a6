# Compiles the GPU kernel with NVCC from the tree at ROOT into OUTPUT. A failure is a notice, not an error.

cmake_path(GET OUTPUT PARENT_PATH folder)
file(MAKE_DIRECTORY "${folder}")
file(REMOVE "${OUTPUT}")
execute_process(
    COMMAND "${NVCC}" -std=c++17 -O2 -arch=all-major -shared -Xcompiler=-fPIC,-fvisibility=hidden
            -Xlinker=--exclude-libs,ALL "-I${ROOT}" "${ROOT}/core/embedding/kernels/fused_kernel.cu" -o "${OUTPUT}"
    RESULT_VARIABLE status OUTPUT_VARIABLE log ERROR_VARIABLE log)
if(NOT status EQUAL 0)
    file(REMOVE "${OUTPUT}")
    message(NOTICE "${log}nvcc failed, so on a GPU `embed` will use LibTorch's operators.")
endif()
