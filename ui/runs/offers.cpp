// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/offers.h"

#include "core/job/parameters.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {
namespace {

QString settingLine(const Parameter& parameter, const Json& value)
{
    const QString text = value.is_boolean() ? (value == true ? "on" : "off")
                         : value.is_null()  ? "reset"
                                            : toQt(parameterText(parameter, value));
    return parameterLabel(parameter) + ": " + boundedText(text, 1000);
}

QStringList settingLines(const Manifest& tool, const Json& values, bool (*counts)(const Parameter&))
{
    QStringList lines;
    for (const Parameter& parameter : tool.parameters) {
        if (counts(parameter) && isSet(values, parameter.name))
            lines << settingLine(parameter, values.at(parameter.name));
    }
    return lines;
}

} // namespace

Json checkedOffer(const Manifest& tool, const Json& offered)
{
    Json checked = Json::object();
    for (const auto& [key, value] : offered.items()) {
        const Parameter& parameter = requireParameter(tool, key);
        checked[parameter.name] = resolveValue(parameter, value);
    }
    return checked;
}

QString offerDetails(const Catalog& catalog, const Report& report, const Offer& offer)
{
    const Manifest* tool = catalog.find(offer.tool.empty() ? report.tool : offer.tool);
    if (!tool)
        return {};
    QStringList lines{offer.tool.empty() ? "Changes the form:" : "Opens " + toQt(tool->title) + " with:"};
    for (const Parameter& parameter : tool->parameters) {
        if (offer.parameters.contains(parameter.name))
            lines << settingLine(parameter, offer.parameters.at(parameter.name));
    }
    return lines.join('\n');
}

QString offerRefusal(const BadInput& fault)
{
    return QString("This step cannot be taken. It may come from a later release, or need a plugin.\n") +
           fault.what();
}

QStringList codeAmong(const Manifest& tool, const Json& values)
{
    return settingLines(tool, values, [](const Parameter& each) { return each.executes; });
}

QStringList writesAmong(const Manifest& tool, const Json& values)
{
    return settingLines(tool, values,
                        [](const Parameter& each) { return concernsOutput(each) || each.startsTasks; });
}

bool concernsOutput(const Parameter& parameter)
{
    return parameter.isOutput || parameter.name == "force";
}

} // namespace tensorbench::ui
