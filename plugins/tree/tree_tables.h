// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/network.h"

#include <tensorbench/plugin.h>

// The tables from which a report's tree can be opened again.
namespace tensorbench::contraction {

/// Sends a table's rows in small events, so that the receiver parses one while the next is written.
class RowSender {
public:
    RowSender(const Job& job, std::string table) : m_job(job), m_table(std::move(table)) {}

    void add(Json::array_t row);
    void flush();

private:
    const Job& m_job;
    std::string m_table;
    Json m_rows = Json::array();
};

void reportNetwork(const Job& job, const Tree& tree);
/// Sends the tables of the path and the slices. A tree without slices gets that table only if it
/// `replacesSlices` that were sent before.
void reportOrder(const Job& job, const Tree& tree, bool replacesSlices);

} // namespace tensorbench::contraction
