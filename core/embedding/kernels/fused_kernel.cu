// SPDX-License-Identifier: GPL-3.0-or-later
// A library of its own, which is loaded only to run: the tool needs no toolkit and no driver without it.

#include "core/embedding/kernels/fused_lookup.h"

#include <cuda_runtime.h>

namespace tensorbench::embedding {

constexpr int threadsPerBlock = 128;

template <WeightType Type>
__global__ void __launch_bounds__(threadsPerBlock) fusedKernel(const FusedLookup lookup)
{
    runFusedThread<Type>(lookup, std::int64_t{blockIdx.x} * threadsPerBlock + threadIdx.x);
}

/// Launches on the default stream, which is also LibTorch's. Returns null, or why it failed.
extern "C" __attribute__((visibility("default"))) const char*
tensorbenchFusedLookup(const FusedLookup* lookup, int device)
{
    cudaError_t error = cudaSetDevice(device);
    if (error == cudaSuccess) {
        const auto kernel =
            withWeightType(lookup->format.type, [](auto tag) { return &fusedKernel<decltype(tag)::value>; });
        const auto blocks = static_cast<unsigned>(lookup->threadCount() / threadsPerBlock + 1);
        kernel<<<blocks, threadsPerBlock>>>(*lookup);
        error = cudaGetLastError();
    }
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

} // namespace tensorbench::embedding
