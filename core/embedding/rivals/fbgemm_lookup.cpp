// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/rivals/fbgemm_lookup.h"

#ifdef TENSORBENCH_HAS_FBGEMM

#include <fbgemm/FbgemmEmbedding.h>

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
            /*is_weight_positional=*/false, /*use_offsets=*/true, problem.outputWidth(),
            table.stride / sizeof(Input),
            /*scale_bias_last=*/false, /*no_bag=*/false, problem.outputType == OutputType::Bf16),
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
    FbgemmLookup(const Problem& problem, ThreadTeam& team, WorkSplit split)
        : CpuLookup(problem, team), m_split(split)
    {
        for (const Table& table : problem.layout().tables)
            m_kernels.push_back(problem.outputType == OutputType::Fp32
                                    ? generateKernel<float>(problem, table)
                                    : generateKernel<std::uint16_t>(problem, table));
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

    double run(std::size_t batch) override
    {
        m_nextTable = 0;
        return CpuLookup::run(batch);
    }

private:
    bool runShare(const Batch& batch, BagRange bags) override
    {
        bool succeeded = true;
        if (m_split == WorkSplit::ByBags) {
            for (std::size_t table = 0; table < m_kernels.size(); ++table)
                succeeded &= runTable(batch, table, bags);
        } else {
            for (std::size_t table = m_nextTable++; table < m_kernels.size(); table = m_nextTable++)
                succeeded &= runTable(batch, table, {0, batch.size});
        }
        return succeeded;
    }

    bool runTable(const Batch& batch, std::size_t table, BagRange bags) const
    {
        bags = bags.inTable(batch, table);
        const std::int32_t* offsets = batch.offsetsOf(table);
        const std::int32_t first = offsets[bags.begin];
        const bool pooled = problem().pooling != Pooling::None;
        const std::int64_t count = pooled ? bags.end - bags.begin : offsets[bags.end] - first;
        return count == 0 || m_kernels[table](count, batch.indices.data() + first,
                                              pooled ? offsets + bags.begin : m_bagsOfOne.data(),
                                              problem().weighted ? batch.weights.data() + first : nullptr,
                                              outputFor(batch, table, bags.begin));
    }

    WorkSplit m_split;
    std::vector<TableKernel> m_kernels;
    std::vector<std::int32_t> m_bagsOfOne;
    std::atomic<std::size_t> m_nextTable = 0;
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
