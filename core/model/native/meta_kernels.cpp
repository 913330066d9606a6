// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/meta_kernels.h"

#include "core/memory/allocator/cuda_rules.h"
#include "core/model/native/recorder.h"

#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <ATen/Parallel.h>
#include <ATen/ops/add_meta_dispatch.h>
#include <ATen/ops/addmm_meta_dispatch.h>
#include <ATen/ops/mm_meta_dispatch.h>
#include <ATen/ops/mul_meta_dispatch.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/autograd/graph_task.h>
#include <torch/headeronly/version.h>
#include <torch/library.h>

namespace tensorbench::memory {
namespace {

using at::Tensor;
using MaybeTensor = std::optional<Tensor>;
using ThreeTensors = std::tuple<Tensor, Tensor, Tensor>;

// Kernels are plain functions, so their state is here. A backward pass on meta tensors stays on its thread.
thread_local bool simulatesCpu = false;
thread_local bool sumsInFloatCopy = false;
thread_local double simulatedCapability = 0;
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

/// The CPU copies an operand to convert its type. CUDA converts it while reading.
Tensor promotionCopy(const Tensor& operand, at::ScalarType common)
{
    const bool copied = simulatesCpu && operand.is_meta() && operand.scalar_type() != common;
    return copied ? at::empty_like(operand, common) : Tensor();
}

Tensor add(const Tensor& a, const Tensor& b, const at::Scalar& alpha)
{
    // Autograd adds gradients in place if it holds the only reference to the first, except on the meta
    // device.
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

/// With AVX-512 but no bf16 instructions, oneDNN sums a bf16 product in a float32 copy of the whole result. A
/// real product shows whether this processor does, whatever oneDNN's settings are.
bool cpuSumsInFloatCopy()
{
    const Tensor operand = at::ones({256, 32}, at::kBFloat16);
    const Recorder recorder(c10::kCPU);
    const auto floatBytes = static_cast<double>(4 * operand.mm(operand.t()).numel());
    return std::abs(recorder.trace().turnover() / floatBytes - 1.5) < 0.1;
}

Tensor withProductScratch(Tensor product)
{
    const bool isCopied = sumsInFloatCopy && product.scalar_type() == at::kBFloat16;
    const Tensor sums = isCopied ? floats(product.sizes()) : Tensor();
    return product;
}

Tensor matrixProduct(const Tensor& a, const Tensor& b)
{
    return withProductScratch(at::meta::mm(a, b));
}

Tensor biasedProduct(const Tensor& bias, const Tensor& a, const Tensor& b, const at::Scalar& beta,
                     const at::Scalar& alpha)
{
    return withProductScratch(at::meta::addmm(bias, a, b, beta, alpha));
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

/// Allocates what a fused CUDA kernel does. cuda_operators.py has the Python counterpart.
struct CudaAttention : torch::autograd::Function<CudaAttention> {
    static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& q, const Tensor& k,
                          const Tensor& v, const FusedAttention& rule)
    {
        const bool isEfficient = rule.kernel == "efficient";
        Tensor output = isEfficient ? positionMajor(q) : at::empty_like(q);
        context->saved_data["efficient"] = isEfficient;
        context->saved_data["rows"] = q.size(0) * q.size(1) * roundUpTo(q.size(2), rule.rowMultiple);
        context->saved_data["columns"] = roundUpTo(q.size(3), rule.columnMultiple);
        context->save_for_backward({q, k, v, output, floats(q.sizes().slice(0, 3))});
        return output;
    }

    static std::vector<Tensor> backward(torch::autograd::AutogradContext* context,
                                        const std::vector<Tensor>& gradients)
    {
        RECORD_FUNCTION("aten::scaled_dot_product_attention_backward", c10::ArrayRef<const c10::IValue>());
        const std::vector<Tensor> saved = context->get_saved_variables();
        const Tensor &q = saved[0], &k = saved[1], &output = saved[3];
        const Tensor copy = gradients[0].strides() == output.strides() ? Tensor() : dense(output);
        std::vector<Tensor> results(4);
        for (std::size_t input = 0; input < 3; ++input)
            results[input] = context->saved_data["efficient"].toBool() ? positionMajor(saved[input])
                                                                       : at::empty_like(saved[input]);
        const std::int64_t rows = context->saved_data["rows"].toInt();
        const std::array accumulators{floats({rows}), floats({rows, context->saved_data["columns"].toInt()})};
        // Grouped keys and values get a gradient for each query head, and these are then summed.
        const bool isGrouped = k.size(1) != q.size(1);
        const std::array perHead{isGrouped ? dense(q) : Tensor(), isGrouped ? dense(q) : Tensor()};
        return results;
    }
};

/// Chooses the kernel as the target would. The built-in models pass no mask.
Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const MaybeTensor& mask, double dropout,
                 bool isCausal, std::optional<double> scale, bool isGrouped)
{
    if (simulatesCpu && dropout == 0)
        return std::get<0>(
            at::_scaled_dot_product_flash_attention_for_cpu(q, k, v, 0, isCausal, mask, scale));
    const char* const type = q.dtype() == at::kFloat  ? "float32"
                             : q.dtype() == at::kHalf ? "float16"
                                                      : "bfloat16";
    const AttentionCall call{
        simulatedCapability, {TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR}, type, q.size(3), isGrouped, dropout};
    const std::optional<FusedAttention> rule = simulatesCpu ? std::nullopt : fusedAttentionFor(call);
    if (!rule)
        return std::get<0>(
            at::_scaled_dot_product_attention_math(q, k, v, mask, dropout, isCausal, {}, scale, isGrouped));
    const std::int64_t padding = rule->kernel == "flash" ? roundUpTo(q.size(3), 8) - q.size(3) : 0;
    if (padding == 0)
        return CudaAttention::apply(q, k, v, *rule);
    const auto padded = [&](const Tensor& x) { return at::constant_pad_nd(x, {0, padding}); };
    return CudaAttention::apply(padded(q), padded(k), padded(v), *rule).slice(3, 0, q.size(3));
}

Tensor softmaxBackward(const Tensor& gradient, const Tensor&, std::int64_t, at::ScalarType type)
{
    Tensor result = at::empty(gradient.sizes(), gradient.options().dtype(type));
    const Tensor product = simulatesCpu ? Tensor() : dense(gradient);
    return result;
}

void inPlaceOnly(const c10::OperatorHandle&, torch::jit::Stack* arguments)
{
    arguments->clear();
}

struct IgnoredWarnings final : c10::WarningHandler {
    void process(const c10::Warning&) override {}
};

std::array<torch::Library, 2> registerKernels()
{
    // LibTorch warns of each kernel that is replaced.
    IgnoredWarnings ignored;
    const c10::WarningUtils::WarningHandlerGuard guard(&ignored);
    torch::Library aten(torch::Library::IMPL, "aten", c10::DispatchKey::Meta, __FILE__, __LINE__);
    aten.impl("add.Tensor", &add);
    aten.impl("mul.Tensor", &multiply);
    aten.impl("mm", &matrixProduct);
    aten.impl("addmm", &biasedProduct);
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
    aten.impl("_softmax_backward_data", &softmaxBackward);
    aten.impl("_fused_adamw_", torch::CppFunction::makeFromBoxedFunction<&inPlaceOnly>());
    torch::Library composite(torch::Library::IMPL, "aten", c10::DispatchKey::AutogradMeta, __FILE__,
                             __LINE__);
    composite.impl("scaled_dot_product_attention", &attention);
    return {std::move(aten), std::move(composite)};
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

Simulation::Simulation(const Target& target)
    : m_kernels(std::make_shared<std::array<torch::Library, 2>>(registerKernels()))
{
    simulatesCpu = !target.isGpu();
    sumsInFloatCopy = simulatesCpu && cpuSumsInFloatCopy();
    simulatedCapability = target.capability;
    m_nodeObserver = at::addThreadLocalCallback(nodeObserver());
}

Simulation::~Simulation()
{
    at::removeCallback(m_nodeObserver);
    simulatesCpu = sumsInFloatCopy = false;
    betweenBackwardNodes = false;
}

} // namespace tensorbench::memory
