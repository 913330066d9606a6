// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/rivals/fbgemm_lookup.h"

#ifdef TENSORBENCH_HAS_FBGEMM

#include <fbgemm/FbgemmEmbedding.h>
#include <fbgemm/Utils.h>

#include <numeric>

namespace tensorbench::embedding {
namespace {

constexpr int operatorPrefetchDistance = 16;

/// Looks up `bags` bags of one table. The indices and weights start at the first bag's.
using TableKernel = std::function<bool(std::int64_t bags, const std::int32_t* indices,
                                       const std::int32_t* offsets, const float* weights, void* output)>;

template <typename Input, typename Output, typename Generated>
TableKernel bindToTable(Generated kernel, const Problem& problem, const Table& table)
{
    const auto* rows = reinterpret_cast<const Input*>(problem.tables.row(table, 0));
    return [kernel = std::move(kernel), rows,
            rowCount = table.rows](std::int64_t bags, const std::int32_t* indices,
                                   const std::int32_t* offsets, const float* weights, void* output) {
        return kernel(bags, offsets[bags] - offsets[0], rowCount, rows, indices, offsets, weights,
                      static_cast<Output*>(output));
    };
}

template <typename Input, typename Output>
TableKernel generatePlainKernel(const Problem& problem, const Table& table)
{
    return bindToTable<Input, Output>(
        fbgemm::GenerateEmbeddingSpMDMWithStrides<Input, std::int32_t, std::int32_t, Output, true>(
            table.dim, problem.weighted, problem.pooling == Pooling::Mean, operatorPrefetchDistance,
            /*is_weight_positional=*/false, /*use_offsets=*/true, problem.outputRowBytes() / sizeof(Output),
            table.stride / sizeof(Input), /*scale_bias_last=*/false, /*no_bag=*/problem.copiesRows(),
            problem.outputType == OutputType::Bf16, problem.layout().format.type == WeightType::Bf16),
        problem, table);
}

template <typename Output>
TableKernel generateKernel(const Problem& problem, const Table& table)
{
    const RowFormat format = problem.layout().format;
    const bool mean = problem.pooling == Pooling::Mean;
    const bool bfloat = problem.outputType == OutputType::Bf16;
    switch (format.type) {
    case WeightType::Fp32:
        return generatePlainKernel<float, Output>(problem, table);
    case WeightType::Fp16:
    case WeightType::Bf16:
        return generatePlainKernel<std::uint16_t, Output>(problem, table);
    case WeightType::Int8:
        return generatePlainKernel<std::uint8_t, Output>(problem, table);
    case WeightType::Fp8:
        return bindToTable<std::uint8_t, Output>(
            fbgemm::GenerateEmbeddingSpMDMFP8WithStrides<std::int32_t, std::int32_t, Output>(
                table.dim, mean, /*is_weight_positional=*/false, /*use_offsets=*/true, problem.outputWidth(),
                table.stride, format.fp8.exponentBits, format.fp8.exponentBias, bfloat),
            problem, table);
    default:
        return bindToTable<std::uint8_t, Output>(
            fbgemm::GenerateEmbeddingSpMDMNBitWithStrides<std::int32_t, std::int32_t, Output, true>(
                bitsOf(format.type), table.dim, problem.weighted, mean, operatorPrefetchDistance,
                /*is_weight_positional=*/false, /*use_offsets=*/true, problem.outputWidth(), table.stride,
                /*scale_bias_last=*/false, bfloat, /*no_bag=*/false, 8 * sizeof(Output)),
            problem, table);
    }
}

class FbgemmLookup : public CpuLookup {
public:
    FbgemmLookup(const Problem& problem, ThreadTeam& team, WorkSplit split) : CpuLookup(problem, team, split)
    {
        for (const Table& table : problem.layout().tables) {
            if (problem.copiesRows())
                m_kernels.push_back(generatePlainKernel<std::uint8_t, std::uint8_t>(problem, table));
            else if (problem.outputType == OutputType::Fp32)
                m_kernels.push_back(generateKernel<float>(problem, table));
            else
                m_kernels.push_back(generateKernel<std::uint16_t>(problem, table));
        }
    }

    void load(std::span<const Batch> batches) override
    {
        CpuLookup::load(batches);
        if (problem().pooling != Pooling::None)
            return;
        for (const Batch& batch : batches)
            m_bagsOfOne.resize(std::max(m_bagsOfOne.size(), batch.indices.size() + 1));
        std::iota(m_bagsOfOne.begin(), m_bagsOfOne.end(), 0);
    }

    /// Follows the choices that FBGEMM's generators make.
    std::string instructionSet() const override
    {
        const WeightType type = problem().layout().format.type;
        if (fbgemm::fbgemmHasArmSve2Support())
            return "sve2";
        if (type == WeightType::Fp8 || problem().copiesRows() || fbgemm::is_asmjit_disabled() ||
            (type == WeightType::Bf16 && problem().outputType == OutputType::Fp32))
            return std::string(scalarCode);
        // FBGEMM_ENABLE_INSTRUCTIONS does not apply to int4 and int2.
        const fbgemm::inst_set_t chosen = fbgemm::fbgemmInstructionSet();
        if (bitsOf(type) < 8 ? fbgemm::fbgemmHasAvx512Support() : fbgemm::isZmm(chosen))
            return "avx512";
        if (bitsOf(type) < 8 ? fbgemm::fbgemmHasAvx2Support() : fbgemm::isYmm(chosen))
            return "avx2";
        return std::string(scalarCode);
    }

private:
    bool runBags(const Batch& batch, std::size_t table, BagRange bags) const override
    {
        const std::int32_t* offsets = batch.offsetsOf(table);
        const std::int32_t first = offsets[bags.begin];
        const bool pooled = problem().pooling != Pooling::None;
        const std::int64_t count = pooled ? bags.end - bags.begin : offsets[bags.end] - first;
        return count == 0 || m_kernels[table](count, batch.indices.data() + first,
                                              pooled ? offsets + bags.begin : m_bagsOfOne.data(),
                                              problem().weighted ? batch.weights.data() + first : nullptr,
                                              outputFor(batch, table, bags.begin));
    }

    std::vector<TableKernel> m_kernels;
    std::vector<std::int32_t> m_bagsOfOne;
};

} // namespace

bool hasFbgemm()
{
    return true;
}

std::unique_ptr<Lookup> fbgemmLookup(const Problem& problem, ThreadTeam& team, WorkSplit split)
{
    return std::make_unique<FbgemmLookup>(problem, team, split);
}

} // namespace tensorbench::embedding

#else

bool tensorbench::embedding::hasFbgemm()
{
    return false;
}

std::unique_ptr<tensorbench::embedding::Lookup> tensorbench::embedding::fbgemmLookup(const Problem&,
                                                                                     ThreadTeam&, WorkSplit)
{
    return nullptr;
}

#endif
