// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/wording.h"

#include "core/base/units.h"
#include "core/job/dependencies.h"
#include "core/job/parameters.h"
#include "core/report/cells.h"
#include "ui/charts/ticks.h"
#include "ui/support/strings.h"

#include <QDateTime>
#include <QDir>
#include <QRegularExpression>

namespace tensorbench::ui {
namespace {

QString mainInput(const Manifest& tool, const Json& values)
{
    for (const Parameter& parameter : tool.parameters) {
        if ((parameter.positional || !parameter.opens.empty()) && isSet(values, parameter.name))
            return shortName(toQt(exactCell(values.at(parameter.name))));
    }
    return {};
}

/// Names a path in the Hugging Face cache by its repository: "org/name (revision 93efa2f)/config.json".
QString withRepositoryName(const QString& path)
{
    static const QRegularExpression cached(R"(^(?:.*/)?models--([^/]+)(?:/snapshots/([^/]+))?(/.+)?/?$)");
    const QRegularExpressionMatch match = cached.match(path);
    if (!match.hasMatch())
        return path;
    const QString revision = match.captured(2).left(7);
    return match.captured(1).replace("--", "/") + (revision.isEmpty() ? "" : " (revision " + revision + ")") +
           match.captured(3);
}

} // namespace

QString shortName(const QString& path)
{
    const QString clean = QDir::cleanPath(path);
    const QString named = withRepositoryName(clean);
    return named != clean ? named.section(" (revision ", 0, 0) : clean.section('/', -1);
}

QString toolTitle(const Catalog& catalog, const Report& report)
{
    const Manifest* tool = catalog.find(report.tool);
    return toQt(tool ? tool->title : columnTitle({report.tool}));
}

QString runTitle(const Catalog& catalog, const Report& report)
{
    if (!report.name.empty())
        return boundedText(toQt(report.name), 400);
    const Manifest* tool = catalog.find(report.tool);
    const QString input = tool ? mainInput(*tool, report.parameters) : QString();
    return toolTitle(catalog, report) + (input.isEmpty() ? "" : " · " + input);
}

QString omissionsText(const Report& report)
{
    if (std::max({report.headlines.size(), report.charts.size(), report.tables.size()}) <= mostPartsShown)
        return {};
    return QString("Only the first %1 figures, charts and tables are shown. A saved report and the CSV files "
                   "have all.")
        .arg(mostPartsShown);
}

QString outcomeText(Status status)
{
    switch (status) {
    case Status::Running:
        return "Unfinished";
    case Status::Ok:
        return "Done";
    case Status::CheckFailed:
        return "Check failed";
    case Status::BadInput:
        return "Bad input";
    case Status::Cancelled:
        return "Cancelled";
    case Status::Failed:
        break;
    }
    return "Failed";
}

QString startedText(const Report& report)
{
    return QDateTime::fromString(toQt(report.started), Qt::ISODate)
        .toLocalTime()
        .toString("d MMM yyyy, HH:mm");
}

QString parameterLabel(const Parameter& parameter)
{
    return toQt(columnTitle({.name = parameter.name, .title = parameter.label}));
}

std::vector<Fact> parameterFacts(const Catalog& catalog, const Report& report)
{
    const Manifest* tool = catalog.find(report.tool);
    // A report from an earlier release lacks the parameters that came later.
    Json values = Json::object();
    for (const Parameter& parameter : tool ? tool->parameters : std::vector<Parameter>())
        values[parameter.name] = report.parameters.value(parameter.name, parameter.defaultValue);
    std::vector<Fact> facts;
    for (const auto& [name, value] : report.parameters.items()) {
        if (!isSet(report.parameters, name))
            continue;
        const Parameter* parameter = tool ? tool->findParameter(name) : nullptr;
        const bool isUnused = parameter && whyUnused(*tool, *parameter, values);
        if (isUnused && value == parameter->defaultValue)
            continue;
        const bool isSize = parameter && parameter->type == ParameterType::Size;
        std::string text = isSize || value.is_boolean() ? displayCell(value, "B") : exactCell(value);
        if (value.is_array())
            text = text.substr(1, text.size() - 2);
        if (value.is_string())
            text = withRepositoryName(toQt(text)).toStdString();
        if (parameter && !isSize && !parameter->unit.empty())
            text += " " + parameter->unit;
        if (isUnused)
            text += " (no effect)";
        facts.push_back({parameter ? parameterLabel(*parameter).toStdString() : columnTitle({name}), text});
    }
    return facts;
}

Fact headlineFact(const Report& report, const Column& headline)
{
    const Json value = report.summary.value(headline.name, Json());
    const double number = cellNumber(value);
    const std::string title = columnTitle(headline);
    if (value.is_null())
        return {title, "–"};
    if (isScaledUnit(headline.unit) || (headline.unit.size() <= 4 && std::abs(number) < 1e6) ||
        !std::isfinite(number))
        return {title, displayCell(value, headline.unit)};
    const bool namesUnit = toQt(title).contains(toQt(headline.unit), Qt::CaseInsensitive);
    const std::string figure = displayCell(value, headline.unit);
    return {namesUnit ? title : title + " (" + headline.unit + ")",
            std::abs(number) < 1e6 ? figure.substr(0, figure.find(' ')) : formatCount(number)};
}

std::vector<Fact> factsOf(const Json& object)
{
    std::vector<Fact> facts;
    for (const auto& [name, value] : object.items()) {
        if (!value.is_null())
            facts.push_back(name.ends_with("_bytes") ? Fact{columnTitle({name.substr(0, name.rfind('_'))}),
                                                            displayCell(value, "B")}
                                                     : Fact{columnTitle({name}), displayCell(value, "")});
    }
    return facts;
}

} // namespace tensorbench::ui
