// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/kernels/cuda_kernel.h"
#include "core/embedding/kernels/cuda_lookup.h"
#include "core/embedding/kernels/native_lookup.h"
#include "core/embedding/rivals/torch_lookup.h"
#include "tests/embedding/random_problem.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/cat.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <filesystem>

namespace tensorbench::embedding {
namespace {

TEST(RowFormat, ConvertsSixteenBitFloatsAsPyTorchDoes)
{
    for (std::uint32_t bits = 0; bits < 0x10000; ++bits) {
        const float expected = c10::Half(static_cast<std::uint16_t>(bits), c10::Half::from_bits());
        ASSERT_TRUE(halfToFloat(bits) == expected || (std::isnan(expected) && std::isnan(halfToFloat(bits))))
            << bits;
    }
    // Every tie of either type, and its two neighbours.
    for (std::uint64_t tie = 0x1000; tie < 0x100000000; tie += 0x1000) {
        for (const std::uint64_t bits : {tie - 1, tie, tie + 1}) {
            const float value = floatFromBits(static_cast<std::uint32_t>(bits));
            if (!std::isnan(value) &&
                (floatToHalf(value) != c10::Half(value).x || floatToBfloat(value) != c10::BFloat16(value).x))
                FAIL() << value;
        }
    }
}

TEST(FusedKernel, EqualsTheReferenceWhenItsThreadsRunOnTheCpu)
{
    const auto launch = [](const FusedLookup& lookup) {
        withWeightType(lookup.format.type, [&]<WeightType Type>(WeightTag<Type>) {
            // Backwards and beyond the end, as a grid may be.
            for (std::int64_t thread = lookup.threadCount() + 127; thread >= 0; --thread)
                runFusedThread<Type>(lookup, thread);
        });
    };
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        const RandomProblem random(seed, gpuRowAlignment);
        ASSERT_TRUE(random.check(*fusedLookup(random.problem, c10::kCPU, launch)).withinRounding)
            << random.description;
    }
}

/// Registers the GPU's operators. It must come before LibTorch's first question about CUDA, whose answer is
/// kept.
const bool hasTorchCuda = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_GLOBAL) != nullptr;

TEST(FusedKernel, CompilesWithoutAGpu)
{
    if (!hasTorchCuda)
        GTEST_SKIP() << "This LibTorch was built without CUDA.";
    // CUDA 12.6 knows older cards than CUDA 13, and not the newest.
    const bool isCuda13 = at::detail::getCUDAHooks().versionCUDART() >= 13000;
    const std::array<int, weightTypeNames.size()> architectures =
        isCuda13 ? std::array{75, 80, 86, 89, 90, 120, 100} : std::array{50, 60, 70, 75, 80, 86, 90};
    for (std::size_t type = 0; type < architectures.size(); ++type) {
        const std::string code = compileFusedKernel(static_cast<WeightType>(type), architectures.at(type));
        EXPECT_TRUE(code.starts_with("\177ELF"));
        EXPECT_NE(code.find(".text.fusedKernel"), std::string::npos);
    }
    EXPECT_THROW(compileFusedKernel(WeightType::Fp16, 11), std::runtime_error);
}

void expectBothRoutesAgree(c10::Device device)
{
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        const RandomProblem random(seed, seed % 2 == 0 ? gpuRowAlignment : cpuRowAlignment);
        for (const TorchRoute route : {usualRoute(random.problem, device), TorchRoute::Composed})
            ASSERT_TRUE(
                random.check(*torchLookup(random.problem, device, route), Arithmetic::Half).withinRounding)
                << random.description;
    }
}

TEST(TorchOperators, EqualTheReference)
{
    expectBothRoutesAgree(c10::kCPU);
}

int pinnedThreadCount()
{
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
        cpu_set_t mask;
        if (sched_getaffinity(std::stoi(entry.path().filename()), sizeof mask, &mask) == 0)
            count += CPU_COUNT(&mask) == 1 ? 1 : 0;
    }
    return count;
}

TEST(TorchOperators, RunOnPinnedThreadsThatAreReleasedAfterwards)
{
    if (allowedProcessors().size() < 2)
        GTEST_SKIP() << "There is one processor.";
    at::set_num_threads(2);
    ThreadTeam team(2);
    team.run([](int) {});
    const int before = pinnedThreadCount();
    const RandomProblem random(0, cpuRowAlignment);
    auto lookup = torchLookup(random.problem, c10::kCPU, TorchRoute::Composed, &team);
    EXPECT_EQ(pinnedThreadCount(), before + 1);
    lookup.reset();
    EXPECT_EQ(pinnedThreadCount(), before);
    at::set_num_threads(1);
}

TEST(Int8Output, HasTheBytesOfFbgemmsQuantiser)
{
    const Tables tables(Layout({{50, 5}, {90, 37}}, {WeightType::Fp32}, cpuRowAlignment), PageSize::Small, 1,
                        [] {});
    const Batch batch{.size = 3, .indices = {1, 2, 3, 4, 5, 6, 7, 8}, .offsets = {0, 2, 2, 3, 5, 7, 8}};
    ThreadTeam team(1);
    const auto lookUp = [&](OutputType type) {
        auto lookup = nativeLookup({tables, Pooling::Sum, type}, team, usableInstructionSets().back());
        lookup->load({&batch, 1});
        lookup->run(0);
        return lookup;
    };
    const std::vector<float> sums = lookUp(OutputType::Fp32)->output();
    const auto quantise = c10::Dispatcher::singleton()
                              .findSchemaOrThrow("quantized::embedding_bag_byte_prepack", "")
                              .typed<at::Tensor(const at::Tensor&)>();
    std::vector<at::Tensor> parts =
        viewOf(sums.data(), std::ssize(sums), at::kFloat).view({3, -1}).split_with_sizes({5, 37}, 1);
    for (at::Tensor& part : parts)
        part = quantise.call(part.contiguous());

    const auto ours = lookUp(OutputType::Int8);
    const auto bytes = dynamic_cast<CpuLookup&>(*ours).outputBytes();
    EXPECT_TRUE(viewOf(bytes.data(), std::ssize(bytes), at::kByte).equal(at::cat(parts, 1).flatten()));
}

TEST(Gpu, TheFusedKernelAndTheOperatorsEqualTheReference)
{
    if (!at::hasCUDA())
        GTEST_SKIP() << "There is no GPU.";
    const c10::Device device(c10::kCUDA, 0);
    expectBothRoutesAgree(device);
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        const RandomProblem random(seed, gpuRowAlignment);
        ASSERT_TRUE(random.check(*cudaLookup(random.problem, device)).withinRounding) << random.description;
    }
}

} // namespace
} // namespace tensorbench::embedding
