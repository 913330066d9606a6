// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/job/protocol.h"
#include "core/report/csv.h"
#include "core/report/text_report.h"

using namespace tensorbench;

namespace {

Report reportOfText(std::string_view text)
{
    return reportFromDocument(parseDocument(text, "input", DocumentSize::AsMemoryAllows), "input");
}

/// As a job ends: at its last event, or at the first faulty one.
Report reportOfEvents(std::string_view text)
{
    Report report;
    for (const std::string& line : split(text, "\n")) {
        try {
            if (const Json event = protocol::parseEvent(line); !event.is_null())
                report.apply(event);
        } catch (const std::exception&) {
            break;
        }
        if (report.status != Status::Running)
            break;
    }
    return report;
}

void exportAndReopen(const Report& report)
{
    std::vector<std::string> names;
    for (const Table& table : report.tables) {
        tableToCsv(table);
        names.push_back(table.name);
    }
    resultToText(report, names);

    const std::string saved = reportToJson(report);
    try {
        if (reportToJson(reportOfText(saved)) != saved)
            runFailed("A report changed when it was opened and saved again: {}", saved);
    } catch (const BadInput& error) {
        runFailed("A saved report does not open: {}\n{}", error.what(), saved);
    }
}

} // namespace

/// A worker's lines, and also a report file. Whatever report they give must survive saving.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    exportAndReopen(reportOfEvents({data, size}));
    try {
        // Other text would only be fuzzing yaml-cpp, which the documents target does.
        if (parseJson({data, size}))
            exportAndReopen(reportOfText({data, size}));
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
