// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/requests/saved_requests.h"
#include "core/embedding/requests/trace.h"

namespace tensorbench::embedding {

/// Turns saved requests into each table's lookups: it matches features to tables, and ids to rows.
class TraceBuilder {
public:
    /// Its methods throw BadInput, in which `file` names the trace.
    TraceBuilder(const Shapes& shapes, TraceOptions options, std::string file);

    void add(const SavedRequest& request);
    /// Call it once, after the last request.
    std::pair<std::vector<TableTrace>, TraceFacts> finish();

private:
    /// A bag that has lost pruned rows.
    struct PrunedBag {
        std::size_t table;
        std::size_t bag;
        std::int32_t savedSize;
    };

    std::vector<std::size_t> tablesOfFeatures(const SavedRequest& request);
    void assignKeys(const std::vector<std::string>& keys);
    void addFeature(const SavedFeature& feature, std::size_t table);
    std::int32_t rowOf(std::int64_t id, const TensorView& ids, std::int64_t position, std::size_t table);
    void weighPrunedBags();

    const Shapes& m_shapes;
    TraceOptions m_options;
    std::string m_file;
    std::vector<TableTrace> m_tables;
    TraceFacts m_facts;
    std::vector<PrunedBag> m_prunedBags;
    bool m_hasUnweightedIds = false;
    bool m_hasWideIds = false;
    std::string m_firstStrayId; ///< Describes the first id outside its table.
};

} // namespace tensorbench::embedding
