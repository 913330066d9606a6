// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/field_names.h"

#include "core/job/parameters.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"

#include <QRegularExpression>

namespace tensorbench::ui {
namespace {

/// Matches a flag as the group "flag", and without that group any text whose flags must stay.
QRegularExpression flagPattern(const Manifest& tool, const Json& values)
{
    constexpr std::size_t longestValue = 2000;
    QStringList parts;
    for (const Json& value : values) {
        for (const Json& item : value) {
            const auto* text = item.get_ptr<const std::string*>();
            if (text && text->size() <= longestValue && text->find("--") != std::string::npos)
                parts << QRegularExpression::escape(toQt(*text));
        }
    }
    // The lines after the first are then the output of the user's program.
    if (executesUserCode(tool, values))
        parts << R"(\n.*)";
    parts << R"((?<!\w)'[^'\n]*'(?!\w))" << R"("[^"\n]*")" << R"(`[^`\n]*`)" << R"(^[ \t].*)"
          << R"((?<![\w/.-])tensorbench [a-z].*?(?=[.,;] |$))"
          << R"((?<![^\s(])(?<flag>--[a-z][a-z0-9-]*)(?![\w/=-]|\.\w))";
    return QRegularExpression(parts.join('|'), QRegularExpression::MultilineOption);
}

/// Whether nothing but the parameter's value stands between its flag and the next.
bool isOnlyValue(const Parameter& parameter, const QString& gap)
{
    const QString word = gap.trimmed();
    if (word.isEmpty() || word.contains(' ') || !word.back().isLetterOrNumber())
        return gap == " ";
    if (parameter.type == ParameterType::Choice)
        return std::ranges::count(parameter.choices, word.toStdString()) > 0;
    return std::ranges::any_of(word, [](QChar letter) { return letter.isDigit(); });
}

} // namespace

QString withFieldNames(const Manifest& tool, std::string_view message, const Json& values)
{
    QString text = boundedText(toQt(message));
    if (!text.contains("--"))
        return text;
    QString worded;
    qsizetype done = 0;
    const Parameter* previous = nullptr;
    for (const QRegularExpressionMatch& match : flagPattern(tool, values).globalMatch(text)) {
        const auto parameter =
            std::ranges::find(tool.parameters, match.captured("flag").toStdString(), &Parameter::flag);
        if (parameter == tool.parameters.end())
            continue;
        const QString gap = text.mid(done, match.capturedStart() - done);
        worded +=
            gap + (previous && isOnlyValue(*previous, gap) ? "+ “" : "“") + parameterLabel(*parameter) + "”";
        done = match.capturedEnd();
        previous = &*parameter;
    }
    return worded + text.mid(done);
}

QString withFieldNames(const Catalog& catalog, const Report& report, std::string_view message)
{
    const Manifest* tool = catalog.find(report.tool);
    return tool ? withFieldNames(*tool, message, report.parameters) : toQt(message);
}

std::optional<std::string> cellWithFieldNames(const Manifest* tool, const Column& column, const Json& cell)
{
    if (!tool || column.name != "flags" || !cell.is_string())
        return std::nullopt;
    const QString worded = withFieldNames(*tool, cell.get<std::string>());
    return worded.contains("--") ? std::nullopt : std::optional(worded.toStdString());
}

Report reportWithFieldNames(const Catalog& catalog, Report report)
{
    const auto reword = [&](std::string& message) {
        message = withFieldNames(catalog, report, message).toStdString();
    };
    reword(report.answer);
    reword(report.error);
    std::ranges::for_each(report.warnings, reword);
    const Manifest* tool = catalog.find(report.tool);
    for (Table& table : report.tables) {
        for (std::vector<Json>& row : table.rows) {
            for (std::size_t column = 0; column < std::min(row.size(), table.columns.size()); ++column) {
                if (const auto worded = cellWithFieldNames(tool, table.columns[column], row[column]))
                    row[column] = *worded;
            }
        }
    }
    return report;
}

} // namespace tensorbench::ui
