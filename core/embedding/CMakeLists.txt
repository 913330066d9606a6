find_package(Boost REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

tensorbench_library(embedding
    SOURCES
        experiment.cpp lookup.cpp platform.cpp race.cpp
        kernels/kernel_avx2.cpp kernels/kernel_gather.cpp kernels/kernel_portable.cpp
        kernels/native_lookup.cpp kernels/reference.cpp kernels/thread_team.cpp
        requests/requests.cpp requests/trace.cpp
        rivals/external.cpp rivals/sample_file.cpp
        tables/pages.cpp tables/quantisation.cpp tables/shape_fields.cpp tables/shapes.cpp tables/sheet.cpp
        tables/sheet_shapes.cpp tables/tables.cpp
    LINK base formats Boost::headers "${CSV_LIBRARY}")

tensorbench_library(embedding_torch TORCH
    SOURCES kernels/cuda_lookup.cpp rivals/fbgemm_lookup.cpp rivals/torch_lookup.cpp torch_platform.cpp
    LINK embedding)
if(NOT TARGET embedding_torch)
    return()
endif()

# Not every LibTorch contains FBGEMM, or its headers.
include(CheckCXXSourceCompiles)
block()
    set(CMAKE_REQUIRED_LIBRARIES libtorch)
    check_cxx_source_compiles([[
        #include <fbgemm/FbgemmEmbedding.h>
        int main() { return !fbgemm::GenerateEmbeddingSpMDMNBitWithStrides<int, int, float, true>(
            4, 8, false, false, 16, false, true, 8, 8, false, false, false, 32); }]] LIBTORCH_HAS_FBGEMM)
endblock()
if(LIBTORCH_HAS_FBGEMM)
    set_source_files_properties(rivals/fbgemm_lookup.cpp PROPERTIES COMPILE_DEFINITIONS TENSORBENCH_HAS_FBGEMM)
endif()

# The GPU kernel is optional: without it, or where nvcc refuses this compiler, LibTorch's operators run.
find_program(TENSORBENCH_NVCC nvcc PATHS /usr/local/cuda/bin DOC "Builds the fused embedding kernel; OFF for none")
if(TENSORBENCH_NVCC)
    set(folder lib/tensorbench/plugins/embed)
    set(kernel "${PROJECT_BINARY_DIR}/${folder}/fused_kernel.so")
    add_custom_command(OUTPUT fused_kernel.stamp
        COMMAND "${CMAKE_COMMAND}" "-DNVCC=${TENSORBENCH_NVCC}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${kernel}"
                -P "${CMAKE_CURRENT_SOURCE_DIR}/kernels/build_fused_kernel.cmake"
        COMMAND "${CMAKE_COMMAND}" -E touch fused_kernel.stamp
        DEPENDS kernels/build_fused_kernel.cmake kernels/fused_kernel.cu kernels/fused_lookup.h tables/row_format.h
        COMMENT "Building the fused embedding kernel" VERBATIM)
    add_custom_target(fused_kernel ALL DEPENDS fused_kernel.stamp)
    install(PROGRAMS "${kernel}" DESTINATION "${folder}" COMPONENT cli OPTIONAL)
endif()
