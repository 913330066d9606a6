// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <map>
#include <span>

namespace tensorbench::contraction {

struct SliceRange {
    std::int64_t first = 0;
    std::int64_t count = 0;
};

/// The sum of some slices. A complex number takes two values.
Json sumToJson(SliceRange range, std::span<const double> values);

/// Which slices of a contraction are finished, their sum, and which task has the others. Each slice is
/// counted once.
class SliceLedger {
public:
    SliceLedger(std::int64_t slices, std::size_t values);

    /// The finished slices and their sum.
    Json toJson() const;
    /// Continues from toJson(), before any slices are lent. Throws std::exception for a damaged document.
    void restore(const Json& document);

    /// Gives the task free slices in one range: at most the share 1/`parts` of them, and none if none is
    /// free.
    SliceRange lend(int task, int parts);
    /// Takes sumToJson() of the next slices that the task has, and returns their number.
    std::int64_t add(int task, const Json& sum);
    /// Frees what the task has not finished.
    void reclaim(int task);

    std::int64_t slices() const { return m_slices; }
    std::int64_t finished() const { return m_finished; }
    bool isComplete() const { return m_finished == m_slices; }
    const std::vector<double>& sum() const { return m_sum; }

private:
    std::int64_t m_slices;
    std::int64_t m_finished = 0;
    std::vector<SliceRange> m_free;
    std::map<int, SliceRange> m_lent;
    std::vector<double> m_sum;
};

} // namespace tensorbench::contraction
