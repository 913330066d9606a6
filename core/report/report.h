// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <filesystem>
#include <string_view>

namespace tensorbench {

/// The limit on a report's tables, charts and headlines, on a table's columns, and on the keys of a mapping.
inline constexpr std::size_t mostReportParts = 10'000;

enum class Status { Running, Ok, CheckFailed, BadInput, Failed, Cancelled };

std::string statusName(Status status); ///< As a report spells it: "ok", "check_failed".
int exitCode(Status status);

struct Table {
    std::string name;
    std::string title;
    std::vector<Column> columns;
    std::vector<std::vector<Json>> rows; ///< Each has one cell a column.

    std::optional<std::size_t> columnIndex(std::string_view columnName) const;
};

/// A next step that a result suggests. See Job::offer().
struct Offer {
    std::string title;
    std::string tool;
    Json parameters = Json::object();
};

/// The events of a job, folded together. docs/formats.md describes its JSON form.
struct Report {
    std::string tool;
    Status status = Status::Running;
    std::string name;    ///< What the user called this run, if anything.
    std::string started; ///< ISO 8601, UTC.
    double seconds = 0;
    Json parameters = Json::object();
    Json environment = Json::object();
    std::string answer;
    std::string error; ///< Why the run or a check failed.
    std::vector<std::string> warnings;
    Json summary = Json::object();
    std::vector<Column> headlines; ///< Named after keys of the summary.
    std::vector<Table> tables;
    std::vector<Chart> charts;
    std::vector<Offer> offers;
    std::string text; ///< What the tool printed verbatim.
    std::vector<std::string> log;

    /// Folds in an event. Passes over those that a report does not keep, such as progress.
    /// Throws std::exception for a malformed one.
    void apply(const Json& event);
    const Table* findTable(std::string_view tableName) const;
};

/// A report's or an event's mapping, or an empty one. Throws std::exception for any other value.
Json mappingAt(const Json& object, const char* key);

std::string reportToJson(const Report& report);
/// Throws BadInput for a file that is no report, or one from a later release.
Report readReport(const std::filesystem::path& path);
Report reportFromDocument(Json document, const std::string& origin);

} // namespace tensorbench
