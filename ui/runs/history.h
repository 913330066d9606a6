// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/report/report.h"

// The history is a folder of report files. All but newHistoryFile() touch the disk, and are not for
// the GUI thread.
namespace tensorbench::ui {

struct HistoryEntry {
    std::filesystem::path file;
    std::filesystem::file_time_type modified;
    /// Without its tables, text and log. A file that cannot be read has the reason as its error.
    Report report;
};

std::filesystem::path historyFolder();
std::filesystem::path newHistoryFile(const std::string& tool);
/// The newest first. A file that has not changed since the `known` entries is not read again.
std::vector<HistoryEntry> readHistory(const std::vector<HistoryEntry>& known);
void renameRun(const std::filesystem::path& file, const std::string& name);

} // namespace tensorbench::ui
