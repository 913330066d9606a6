find_package(ZLIB REQUIRED)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET GLOBAL libhwy>=1.0.3)

tensorbench_library(embedding
    SOURCES
        experiment.cpp lookup.cpp platform.cpp race.cpp
        kernels/instruction_set.cpp kernels/int8_output.cpp kernels/kernel_gather.cpp kernels/kernel_portable.cpp
        kernels/kernel_vector.cpp kernels/native_lookup.cpp kernels/pinning.cpp kernels/reference.cpp
        kernels/row_stream.cpp kernels/thread_team.cpp kernels/work_queues.cpp
        requests/gzip.cpp requests/hit_curve.cpp requests/requests.cpp requests/saved_members.cpp
        requests/saved_requests.cpp requests/trace.cpp requests/trace_builder.cpp
        rivals/external.cpp rivals/sample_file.cpp
        tables/pages.cpp tables/quantisation.cpp tables/shape_fields.cpp tables/shapes.cpp tables/sheet.cpp
        tables/sheet_shapes.cpp tables/tables.cpp
    LINK base formats Boost::headers ZLIB::ZLIB PkgConfig::HIGHWAY)
# Highway makes this file include itself.
set_source_files_properties(kernels/kernel_vector.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

tensorbench_library(embedding_training
    SOURCES
        training/fbgemm_trainer.cpp training/native_trainer.cpp training/row_groups.cpp training/step_check.cpp
        training/table_updater.cpp training/training_plan.cpp training/training_race.cpp
        training/training_sample.cpp training/update_kernel.cpp
    LINK embedding)
set_source_files_properties(training/update_kernel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

tensorbench_library(embedding_torch TORCH
    SOURCES
        kernels/cuda_kernel.cpp kernels/cuda_lookup.cpp rivals/fbgemm_lookup.cpp rivals/torch_lookup.cpp
        torch_platform.cpp
    LINK embedding ${CMAKE_DL_LIBS})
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

# NVRTC compiles the GPU kernel at run time, so the library holds the text of its headers.
set(entries "")
foreach(header core/embedding/kernels/fused_lookup.h core/embedding/tables/row_format.h core/formats/small_floats.h)
    file(READ "${PROJECT_SOURCE_DIR}/${header}" text)
    string(APPEND entries "{\"${header}\", R\"header(${text})header\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${header}")
endforeach()
file(CONFIGURE OUTPUT generated/kernel_headers.inc CONTENT "@entries@" @ONLY)
target_include_directories(embedding_torch PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
