// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/allocator/cuda_rules.h"

#include <gtest/gtest.h>

namespace tensorbench::memory {
namespace {

std::string kernelFor(double capability, const char* type, std::int64_t headSize, bool isGrouped = false,
                      int minorVersion = 14)
{
    const auto rule = fusedAttentionFor({capability, {2, minorVersion}, type, headSize, isGrouped});
    return rule ? rule->kernel : "math";
}

// The kernels that ran on an H100 80GB HBM3, with PyTorch 2.11.0 and cuDNN 9.19.
TEST(AttentionRule, PrefersCudnnOnAnH100)
{
    EXPECT_EQ(kernelFor(9, "bfloat16", 64, true, 11), "cudnn");
    EXPECT_EQ(kernelFor(9, "bfloat16", 36, false, 11), "flash");
    EXPECT_EQ(kernelFor(9, "bfloat16", 512, false, 11), "efficient");
    EXPECT_EQ(kernelFor(9, "float32", 64, false, 11), "efficient");
    EXPECT_EQ(kernelFor(9, "float32", 64, true, 11), "math");
}

// These follow from PyTorch's sdp_utils.cpp.
TEST(AttentionRule, DependsOnTheCardAndTheDropout)
{
    EXPECT_EQ(kernelFor(8, "bfloat16", 128, true), "flash");
    EXPECT_EQ(fusedAttentionFor({9, {2, 14}, "bfloat16", 64, false, 0.1})->kernel, "flash");
    EXPECT_EQ(kernelFor(12, "bfloat16", 128), "flash");
    EXPECT_EQ(kernelFor(8, "float32", 64, true), "efficient");
    EXPECT_EQ(kernelFor(7.5, "float16", 64, true), "efficient");
    EXPECT_EQ(kernelFor(7.5, "bfloat16", 64), "math");
}

TEST(LackOfMemory, IncludesFailedAllocationsAtAnyFullness)
{
    for (const char* error : {"CUDA out of memory. Tried to allocate 2.00 GiB.", "std::bad_alloc",
                              "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
                              "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"})
        EXPECT_EQ(lackOfMemory(error, 0.1), "out of memory") << error;
}

TEST(LackOfMemory, IncludesOtherCudaErrorsOnlyNearTheLimit)
{
    for (const std::string error : {"cuDNN error: CUDNN_STATUS_NOT_INITIALIZED",
                                    "CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`",
                                    "CUDA error: an illegal memory access was encountered"}) {
        EXPECT_EQ(lackOfMemory(error, 0.5), std::nullopt) << error;
        EXPECT_EQ(lackOfMemory(error + "\nA backtrace", 0.97), "probably out of memory: " + error);
    }
    EXPECT_EQ(lackOfMemory("mat1 and mat2 shapes cannot be multiplied", 1), std::nullopt);
}

} // namespace
} // namespace tensorbench::memory
