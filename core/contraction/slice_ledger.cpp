// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/slice_ledger.h"

#include "core/base/errors.h"

#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <cstring>

namespace tensorbench::contraction {
namespace {

// The bytes travel as they are, because JSON has no NaN or infinity.
std::string hexOfValues(std::span<const double> values)
{
    return boost::algorithm::hex(
        std::string(reinterpret_cast<const char*>(values.data()), values.size_bytes()));
}

std::vector<double> valuesOfHex(const Json& hex, std::size_t count)
{
    const auto& text = hex.get_ref<const std::string&>();
    if (text.size() != 2 * sizeof(double) * count ||
        text.find_first_not_of("0123456789ABCDEF") != std::string::npos)
        runFailed("The sum does not hold {} numbers.", count);
    std::vector<double> values(count);
    boost::algorithm::unhex(text, reinterpret_cast<char*>(values.data()));
    return values;
}

} // namespace

Json sumToJson(SliceRange range, std::span<const double> values)
{
    return {{"first", range.first}, {"count", range.count}, {"values", hexOfValues(values)}};
}

SliceLedger::SliceLedger(std::int64_t slices, std::size_t values)
    : m_slices(slices), m_free{{0, slices}}, m_sum(values)
{
}

Json SliceLedger::toJson() const
{
    std::map<std::int64_t, std::int64_t> unfinished;
    for (const auto& [first, count] : m_free)
        unfinished[first] = count;
    for (const auto& [task, range] : m_lent) {
        if (range.count > 0)
            unfinished[range.first] = range.count;
    }
    return {{"slices", m_slices}, {"unfinished", unfinished}, {"sum", hexOfValues(m_sum)}};
}

void SliceLedger::restore(const Json& document)
{
    m_sum = valuesOfHex(document.at("sum"), m_sum.size());
    m_free.clear();
    m_finished = m_slices;
    std::int64_t end = 0;
    for (const auto& [first, count] :
         document.at("unfinished").get<std::vector<std::array<std::int64_t, 2>>>()) {
        if (first < end || count < 1 || count > m_slices - first)
            runFailed("The ranges of unfinished slices overlap, or lie outside the tree.");
        m_free.push_back({first, count});
        m_finished -= count;
        end = first + count;
    }
}

SliceRange SliceLedger::lend(int task, int parts)
{
    reclaim(task);
    if (m_free.empty())
        return {};
    std::int64_t free = 0;
    for (const SliceRange& range : m_free)
        free += range.count;
    SliceRange& rest = m_free.back();
    const SliceRange lent{rest.first, std::clamp<std::int64_t>(free / parts, 1, rest.count)};
    rest = {rest.first + lent.count, rest.count - lent.count};
    if (rest.count == 0)
        m_free.pop_back();
    return m_lent[task] = lent;
}

std::int64_t SliceLedger::add(int task, const Json& sum)
{
    SliceRange& lent = m_lent[task];
    const auto count = sum.at("count").get<std::int64_t>();
    if (sum.at("first") != lent.first || count < 1 || count > lent.count)
        runFailed("The task sent the sum of slices that it was not given.");
    std::ranges::transform(m_sum, valuesOfHex(sum.at("values"), m_sum.size()), m_sum.begin(), std::plus());
    lent = {lent.first + count, lent.count - count};
    m_finished += count;
    return count;
}

void SliceLedger::reclaim(int task)
{
    if (const auto lent = m_lent.extract(task); lent && lent.mapped().count > 0)
        m_free.push_back(lent.mapped());
}

} // namespace tensorbench::contraction
