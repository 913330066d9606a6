// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"
#include "core/report/report.h"

#include <QString>

// Tools word their messages for the command line. The window names the form's fields instead.
namespace tensorbench::ui {

/// Replaces each of the tool's flags by its field's label, in quotation marks. Quoted text, commands,
/// indented lines and the user's own `values` stay as they are.
QString withFieldNames(const Manifest& tool, std::string_view message, const Json& values = Json::object());
/// The same for a message of a report, whose tool may be unknown.
QString withFieldNames(const Catalog& catalog, const Report& report, std::string_view message);
/// A cell of a column named `flags`, if all its flags are the tool's own. Empty for any other cell, since
/// that may hold the user's text, or be meant for another command.
std::optional<std::string> cellWithFieldNames(const Manifest* tool, const Column& column, const Json& cell);
/// The report with the messages and cells that the window shows.
Report reportWithFieldNames(const Catalog& catalog, Report report);

} // namespace tensorbench::ui
