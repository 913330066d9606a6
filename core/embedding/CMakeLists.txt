find_package(Boost REQUIRED)

tensorbench_library(embedding
    SOURCES
        # What to measure
        experiment.cpp requests.cpp shape_fields.cpp shapes.cpp sheet.cpp sheet_shapes.cpp trace.cpp
        # Tables
        pages.cpp quantisation.cpp tables.cpp
        # Lookups
        kernel_avx2.cpp kernel_gather.cpp kernel_portable.cpp lookup.cpp native_lookup.cpp reference.cpp
        thread_team.cpp
        # Measuring
        external.cpp platform.cpp race.cpp sample_file.cpp
    LINK base formats Boost::headers)

tensorbench_library(embedding_torch TORCH
    SOURCES cuda_lookup.cpp fbgemm_lookup.cpp torch_lookup.cpp torch_platform.cpp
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
    set_source_files_properties(fbgemm_lookup.cpp PROPERTIES COMPILE_DEFINITIONS TENSORBENCH_HAS_FBGEMM)
endif()

# The GPU kernel is optional: without it, or where nvcc refuses this compiler, LibTorch's operators run.
find_program(TENSORBENCH_NVCC nvcc PATHS /usr/local/cuda/bin DOC "Builds the fused embedding kernel; OFF for none")
if(TENSORBENCH_NVCC)
    set(folder lib/tensorbench/plugins/embed)
    set(kernel "${PROJECT_BINARY_DIR}/${folder}/fused_kernel.so")
    add_custom_command(OUTPUT fused_kernel.stamp
        COMMAND "${CMAKE_COMMAND}" "-DNVCC=${TENSORBENCH_NVCC}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${kernel}"
                -P "${CMAKE_CURRENT_SOURCE_DIR}/build_fused_kernel.cmake"
        COMMAND "${CMAKE_COMMAND}" -E touch fused_kernel.stamp
        DEPENDS build_fused_kernel.cmake fused_kernel.cu fused_lookup.h row_format.h
        COMMENT "Building the fused embedding kernel" VERBATIM)
    add_custom_target(fused_kernel ALL DEPENDS fused_kernel.stamp)
    install(PROGRAMS "${kernel}" DESTINATION "${folder}" COMPONENT cli OPTIONAL)
endif()
