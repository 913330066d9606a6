// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/cuda_kernel.h"

#include "core/base/cuda_driver.h"

#include <climits>
#include <map>
#include <memory>
#include <vector>

namespace tensorbench::embedding {
namespace {

constexpr unsigned threadsPerBlock = 128;

constexpr const char* kernelSource = R"(
#include "core/embedding/kernels/fused_lookup.h"
using namespace tensorbench::embedding;

extern "C" __global__ void fusedKernel(const FusedLookup lookup)
{
    runFusedThread<WeightType(WEIGHT_TYPE)>(lookup, std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x);
})";

/// Names and texts. NVRTC has no standard library, so the first entries stand in for the little that is used.
constexpr std::pair<const char*, const char*> kernelHeaders[] = {
    {"cstdint", R"(namespace std {
        using uint8_t = unsigned char; using uint16_t = unsigned short; using uint32_t = unsigned;
        using int32_t = int; using int64_t = long; })"},
    {"cstring", "namespace std { using ::memcpy; }"},
    {"bit", R"(#pragma once
        namespace std { template <class To, class From> To bit_cast(const From& from)
        { To to; memcpy(&to, &from, sizeof to); return to; } })"},
#include "kernel_headers.inc"
};

/// A library of LibTorch that depends on the NVRTC installed with it. In 2.14 libtorch_cuda does. In 2.11
/// only libcaffe2_nvrtc does, which also needs the GPU's driver.
std::string nvrtcHolder()
{
    void* const library = dlopen("libtorch_cuda.so", RTLD_LAZY);
    std::array<char, PATH_MAX> folder{};
    if (!library || dlsym(library, "nvrtcCreateProgram") ||
        dlinfo(library, RTLD_DI_ORIGIN, folder.data()) != 0)
        return "libtorch_cuda.so";
    return std::string(folder.data()) + "/libcaffe2_nvrtc.so";
}

template <typename Signature>
Signature* nvrtcFunction(const char* name)
{
    return libraryFunction<Signature>(nvrtcHolder().c_str(), name);
}

template <typename... Arguments>
void callNvrtc(const char* function, Arguments... arguments)
{
    if (const int status = nvrtcFunction<int(Arguments...)>(function)(arguments...); status != 0)
        runFailed("{} failed: {}.", function, nvrtcFunction<const char*(int)>("nvrtcGetErrorString")(status));
}

std::string programOutput(void* program, const std::string& getter)
{
    std::size_t size = 0;
    callNvrtc((getter + "Size").c_str(), program, &size);
    std::string bytes(size, '\0');
    callNvrtc(getter.c_str(), program, bytes.data());
    return bytes;
}

void* loadFusedKernel(WeightType type, int deviceIndex)
{
    const GpuModel gpu = gpuModel(deviceIndex);
    const std::string code = compileFusedKernel(type, 10 * gpu.major + gpu.minor);
    void* module = nullptr;
    void* kernel = nullptr;
    callDriver("cuModuleLoadData", &module, code.data());
    callDriver("cuModuleGetFunction", &kernel, module, "fusedKernel");
    return kernel;
}

} // namespace

std::string compileFusedKernel(WeightType type, int architecture)
{
    std::vector<const char*> names, texts;
    for (const auto& [name, text] : kernelHeaders) {
        names.push_back(name);
        texts.push_back(text);
    }
    void* program = nullptr;
    callNvrtc("nvrtcCreateProgram", &program, kernelSource, "fused_kernel.cu", static_cast<int>(names.size()),
              texts.data(), names.data());
    const std::unique_ptr<void*, int (*)(void**)> owner(&program,
                                                        nvrtcFunction<int(void**)>("nvrtcDestroyProgram"));
    const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
    const std::string weights = fmt::format("-DWEIGHT_TYPE={}", static_cast<int>(type));
    const std::array options{"--std=c++20", "--device-as-default-execution-space", target.c_str(),
                             weights.c_str()};
    const auto compile = nvrtcFunction<int(void*, int, const char* const*)>("nvrtcCompileProgram");
    if (compile(program, options.size(), options.data()) != 0)
        runFailed(
            "The embedding kernel does not compile for sm_{}. Use a LibTorch that supports this GPU.\n{}",
            architecture, programOutput(program, "nvrtcGetProgramLog").c_str());
    return programOutput(program, "nvrtcGetCUBIN");
}

std::function<void(const FusedLookup&)> fusedKernelLauncher(WeightType type, int deviceIndex)
{
    // A sweep makes a lookup for each configuration, and compiling takes longer than most runs.
    static std::map<std::pair<WeightType, int>, void*> loaded;
    void*& kernel = loaded[{type, deviceIndex}];
    if (!kernel)
        kernel = loadFusedKernel(type, deviceIndex);
    using Launch = int(void* kernel, unsigned blocksX, unsigned, unsigned, unsigned threadsX, unsigned,
                       unsigned, unsigned sharedBytes, void* stream, const void** arguments, void** extra);
    return [kernel, launch = driverFunction<Launch>("cuLaunchKernel")](const FusedLookup& lookup) {
        const auto blocks = static_cast<unsigned>(lookup.threadCount() / threadsPerBlock + 1);
        const void* argument = &lookup;
        checkDriverStatus("cuLaunchKernel", launch(kernel, blocks, 1, 1, threadsPerBlock, 1, 1, 0, nullptr,
                                                   &argument, nullptr));
    };
}

} // namespace tensorbench::embedding
