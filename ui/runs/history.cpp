// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/history.h"

#include "core/base/atomic_output.h"
#include "core/base/installation.h"

#include <QCoreApplication>
#include <QDateTime>

#include <fmt/format.h>

namespace tensorbench::ui {
namespace {

Report readOutline(const std::filesystem::path& file)
{
    try {
        Report report = readReport(file);
        report.tables.clear();
        report.log.clear();
        report.text = std::string();
        return report;
    } catch (const std::exception& error) {
        return {.status = Status::Failed, .name = file.filename().string(), .error = error.what()};
    }
}

} // namespace

std::filesystem::path historyFolder()
{
    return userDataFolder() / "history";
}

std::filesystem::path newHistoryFile(const std::string& tool)
{
    const QString now = QDateTime::currentDateTimeUtc().toString("yyyyMMdd-HHmmss-zzz");
    return historyFolder() /
           fmt::format("{}-{}-{}.json", now.toStdString(), tool, QCoreApplication::applicationPid());
}

std::vector<HistoryEntry> readHistory(const std::vector<HistoryEntry>& known)
{
    std::vector<HistoryEntry> entries;
    std::error_code ignored;
    for (const auto& item : std::filesystem::directory_iterator(historyFolder(), ignored)) {
        if (item.path().extension() != ".json" || !item.is_regular_file(ignored))
            continue;
        const auto modified = item.last_write_time(ignored);
        const auto earlier =
            std::ranges::lower_bound(known, item.path(), std::greater(), &HistoryEntry::file);
        if (earlier != known.end() && earlier->file == item.path() && earlier->modified == modified)
            entries.push_back(*earlier);
        else
            entries.push_back({item.path(), modified, readOutline(item.path())});
    }
    std::ranges::sort(entries, std::greater(), &HistoryEntry::file);
    return entries;
}

void renameRun(const std::filesystem::path& file, const std::string& name)
{
    Report report = readReport(file);
    report.name = name;
    writeFileAtomically(file, reportToJson(report));
}

} // namespace tensorbench::ui
