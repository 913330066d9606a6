// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/meta_kernels.h"

#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <ATen/Parallel.h>
#include <ATen/ops/add_meta_dispatch.h>
#include <ATen/ops/mul_meta_dispatch.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/library.h>

namespace tensorbench::memory {
namespace {

using at::Tensor;
using MaybeTensor = std::optional<Tensor>;
using ThreeTensors = std::tuple<Tensor, Tensor, Tensor>;

// Kernels are bare functions. A backward pass on meta tensors runs on the thread that starts it.
thread_local bool simulatesCpu = false;
thread_local bool betweenBackwardNodes = false;

Tensor floats(at::IntArrayRef shape)
{
    return at::empty(shape, at::device(at::kMeta).dtype(at::kFloat));
}

Tensor dense(const Tensor& like)
{
    return at::empty(like.sizes(), like.options());
}

std::int64_t roundUpTo(std::int64_t value, std::int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/// The CPU converts an operand of another type in a copy, where CUDA converts as it reads.
Tensor promotionCopy(const Tensor& operand, at::ScalarType common)
{
    const bool copied = simulatesCpu && operand.is_meta() && operand.scalar_type() != common;
    return copied ? at::empty_like(operand, common) : Tensor();
}

Tensor add(const Tensor& a, const Tensor& b, const at::Scalar& alpha)
{
    // Autograd sums two gradients in place when it alone holds the first, but it never does so on meta.
    if (betweenBackwardNodes && torch::autograd::get_current_graph_task_id() >= 0 && a.use_count() == 1 &&
        a.storage().use_count() == 1 && a.is_non_overlapping_and_dense())
        return a;
    const at::ScalarType common = at::native::result_type(a, b);
    const std::array copies{promotionCopy(a, common), promotionCopy(b, common)};
    return at::meta::add(a, b, alpha);
}

Tensor multiply(const Tensor& a, const Tensor& b)
{
    const at::ScalarType common = at::native::result_type(a, b);
    const std::array copies{promotionCopy(a, common), promotionCopy(b, common)};
    return at::meta::mul(a, b);
}

Tensor sameShape(const Tensor& x)
{
    return at::empty_like(x);
}

Tensor chosen(const Tensor& condition, const Tensor& a, const Tensor& b)
{
    const auto shape = at::infer_size(condition.sizes(), at::infer_size(a.sizes(), b.sizes()));
    return at::empty(shape, condition.options().dtype(at::native::result_type(a, b)));
}

Tensor& chosenInto(const Tensor&, const Tensor&, const Tensor&, Tensor& result)
{
    return result;
}

Tensor& maskedFill(Tensor& x, const Tensor&, const at::Scalar&)
{
    return x;
}

Tensor indexSelect(const Tensor& x, std::int64_t dimension, const Tensor& index)
{
    std::vector<std::int64_t> shape = x.sizes().vec();
    shape[at::maybe_wrap_dim(dimension, x.dim())] = index.numel();
    return at::empty(shape, x.options());
}

Tensor embeddingBackward(const Tensor& gradient, const Tensor& ids, std::int64_t rows, std::int64_t, bool)
{
    const std::array copies{ids.contiguous(), gradient.contiguous()};
    return at::empty({rows, gradient.size(-1)}, gradient.options());
}

ThreeTensors layerNorm(const Tensor& x, at::IntArrayRef shape, const MaybeTensor&, const MaybeTensor&, double)
{
    const Tensor copy = x.contiguous();
    std::vector<std::int64_t> rows = x.sizes().vec();
    std::fill(rows.end() - std::ssize(shape), rows.end(), 1);
    const auto statistics = x.options().dtype(simulatesCpu ? x.scalar_type() : at::kFloat);
    return {dense(x), at::empty(rows, statistics), at::empty(rows, statistics)};
}

ThreeTensors layerNormBackward(const Tensor& gradient, const Tensor& x, at::IntArrayRef shape, const Tensor&,
                               const Tensor&, const MaybeTensor&, const MaybeTensor&,
                               std::array<bool, 3> wanted)
{
    const std::array copies{x.contiguous(), gradient.contiguous()};
    const auto parameter = [&](bool isWanted) { return isWanted ? at::empty(shape, x.options()) : Tensor(); };
    ThreeTensors results{wanted[0] ? dense(x) : Tensor(), parameter(wanted[1]), parameter(wanted[2])};
    const std::int64_t threads = simulatesCpu && (wanted[1] || wanted[2]) ? at::get_num_threads() : 0;
    const Tensor partialSums = at::empty({2, threads, c10::multiply_integers(shape)}, x.options());
    return results;
}

std::tuple<Tensor, Tensor> fusedDropout(const Tensor& x, double, std::optional<bool>)
{
    const Tensor mask = at::empty_like(x, at::kBool);
    return {at::empty_like(x), mask};
}

Tensor fusedDropoutBackward(const Tensor& gradient, const Tensor&, double)
{
    return dense(gradient);
}

Tensor& bernoulli(Tensor& x, double, std::optional<at::Generator>) // NOLINT(performance-*): the schema's type
{
    return x;
}

// Attention's operands are [batch, heads, length, size].

/// The fused kernels store their results position by position.
Tensor positionMajor(const Tensor& like)
{
    return at::empty({like.size(0), like.size(2), like.size(1), like.size(3)}, like.options())
        .transpose(1, 2);
}

/// Each thread of the CPU's kernel works on one tile of scores at a time.
std::int64_t cpuTileRows(const Tensor& queries)
{
    const std::int64_t length = queries.size(2);
    return std::min<std::int64_t>(length, length >= 768 ? 256 : length >= 192 ? 64 : 32);
}

std::array<Tensor, 2> cpuTiles(const Tensor& queries, std::int64_t count, std::int64_t extraPerRow)
{
    const std::int64_t rows = at::get_num_threads() * cpuTileRows(queries);
    const std::int64_t scores = count * std::min<std::int64_t>(queries.size(2), 512);
    const bool isReduced = queries.scalar_type() != at::kFloat;
    return {floats({rows, scores + extraPerRow}),
            at::empty({rows, isReduced ? scores : 0}, queries.options())};
}

std::tuple<Tensor, Tensor> cpuFlash(const Tensor& q, const Tensor&, const Tensor&, double, bool,
                                    const MaybeTensor&, std::optional<double>)
{
    std::tuple results{at::empty_like(q), floats({q.size(0), q.size(2), q.size(1)}).transpose(1, 2)};
    const auto scratch = cpuTiles(q, 1, 2 + q.size(3));
    return results;
}

ThreeTensors cpuFlashBackward(const Tensor& gradient, const Tensor& q, const Tensor& k, const Tensor& v,
                              const Tensor&, const Tensor&, double, bool, const MaybeTensor&,
                              std::optional<double>)
{
    ThreeTensors results{positionMajor(q), positionMajor(k), positionMajor(v)};
    const Tensor copy = gradient.transpose(1, 2).contiguous();
    const auto scratch = cpuTiles(q, 2, 1);
    return results;
}

std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>
cudaFlash(const Tensor& q, const Tensor& k, const Tensor&, double, bool, bool, std::optional<double>)
{
    return {at::empty_like(q),
            floats({q.size(0), q.size(1), q.size(2)}),
            {},
            {},
            q.size(2),
            k.size(2),
            floats({4}),
            floats({2}),
            floats({0})};
}

ThreeTensors cudaFlashBackward(const Tensor& gradient, const Tensor& q, const Tensor& k, const Tensor& v,
                               const Tensor& output, const Tensor&, const Tensor&, const Tensor&,
                               std::int64_t, std::int64_t, double, bool, const Tensor&, const Tensor&,
                               std::optional<double>)
{
    const std::array copies{gradient.transpose(1, 2).contiguous(), output.transpose(1, 2).contiguous()};
    ThreeTensors results{at::empty_like(q), at::empty_like(k), at::empty_like(v)};
    const std::int64_t rows = q.size(0) * q.size(1) * roundUpTo(q.size(2), 128);
    const std::array accumulators{floats({rows}), floats({rows, roundUpTo(q.size(3), 32)})};
    // Grouped keys and values get a gradient for each query head, which are then summed.
    const bool isGrouped = k.size(1) != q.size(1);
    const std::array perHead{isGrouped ? dense(q) : Tensor(), isGrouped ? dense(q) : Tensor()};
    return results;
}

std::tuple<Tensor, Tensor, Tensor, Tensor> cudaEfficient(const Tensor& q, const Tensor&, const Tensor&,
                                                         const MaybeTensor&, bool keepsLogSum, double, bool,
                                                         std::optional<double>)
{
    return {positionMajor(q), floats({q.size(0), q.size(1), keepsLogSum ? roundUpTo(q.size(2), 32) : 0}),
            floats({0}), floats({0})};
}

std::tuple<Tensor, Tensor, Tensor, Tensor>
cudaEfficientBackward(const Tensor& gradient, const Tensor& q, const Tensor& k, const Tensor& v,
                      const Tensor&, const Tensor&, const Tensor&, const Tensor&, const Tensor&, double,
                      std::array<bool, 4>, bool, std::optional<double>)
{
    const Tensor copy = gradient.transpose(1, 2).contiguous();
    std::tuple results{positionMajor(q), positionMajor(k), positionMajor(v), Tensor()};
    const std::int64_t rows = q.size(0) * q.size(1) * roundUpTo(q.size(2), 64);
    const std::array accumulators{floats({rows}), floats({rows, roundUpTo(q.size(3), 64)})};
    return results;
}

void inPlaceOnly(const c10::OperatorHandle&, torch::jit::Stack* arguments)
{
    arguments->clear();
}

struct IgnoredWarnings final : c10::WarningHandler {
    void process(const c10::Warning&) override {}
};

torch::Library registerKernels()
{
    // LibTorch warns of each kernel that is replaced.
    IgnoredWarnings ignored;
    const c10::WarningUtils::WarningHandlerGuard guard(&ignored);
    torch::Library aten(torch::Library::IMPL, "aten", c10::DispatchKey::Meta, __FILE__, __LINE__);
    aten.impl("add.Tensor", &add);
    aten.impl("mul.Tensor", &multiply);
    aten.impl("relu", &sameShape);
    aten.impl("logical_not", &sameShape);
    aten.impl("where.self", &chosen);
    aten.impl("where.self_out", &chosenInto);
    aten.impl("masked_fill_.Scalar", &maskedFill);
    aten.impl("index_select", &indexSelect);
    aten.impl("embedding_dense_backward", &embeddingBackward);
    aten.impl("native_layer_norm", &layerNorm);
    aten.impl("native_layer_norm_backward", &layerNormBackward);
    aten.impl("native_dropout", &fusedDropout);
    aten.impl("native_dropout_backward", &fusedDropoutBackward);
    aten.impl("bernoulli_.float", &bernoulli);
    aten.impl("_scaled_dot_product_flash_attention_for_cpu", &cpuFlash);
    aten.impl("_scaled_dot_product_flash_attention_for_cpu_backward", &cpuFlashBackward);
    aten.impl("_scaled_dot_product_flash_attention", &cudaFlash);
    aten.impl("_scaled_dot_product_flash_attention_backward", &cudaFlashBackward);
    aten.impl("_scaled_dot_product_efficient_attention", &cudaEfficient);
    aten.impl("_scaled_dot_product_efficient_attention_backward", &cudaEfficientBackward);
    aten.impl("_fused_adamw_", torch::CppFunction::makeFromBoxedFunction<&inPlaceOnly>());
    return aten;
}

at::RecordFunctionCallback nodeObserver()
{
    const auto before = [](const at::RecordFunction&) {
        betweenBackwardNodes = false;
        return std::unique_ptr<at::ObserverContext>();
    };
    const auto after = [](const at::RecordFunction&, at::ObserverContext*) { betweenBackwardNodes = true; };
    return at::RecordFunctionCallback(before, after).scopes({at::RecordScope::BACKWARD_FUNCTION});
}

} // namespace

Simulation::Simulation(Hardware hardware)
{
    static const torch::Library kernels = registerKernels();
    simulatesCpu = hardware == Hardware::Cpu;
    m_nodeObserver = at::addThreadLocalCallback(nodeObserver());
}

Simulation::~Simulation()
{
    at::removeCallback(m_nodeObserver);
    simulatesCpu = false;
    betweenBackwardNodes = false;
}

} // namespace tensorbench::memory
