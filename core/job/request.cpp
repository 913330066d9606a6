// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/request.h"

#include "core/base/atomic_output.h"
#include "core/base/documents.h"
#include "core/base/json_text.h"
#include "core/job/fields.h"
#include "core/job/outputs.h"
#include "core/job/parameters.h"
#include "core/job/value_warnings.h"
#include "core/report/cells.h"
#include "core/report/report.h"

namespace tensorbench {
namespace {

constexpr int jobFileFormat = 1;

void appendOption(std::vector<std::string>& words, const Parameter& parameter, const Json& value)
{
    if (parameter.type == ParameterType::Flag) {
        words.push_back(value == true ? parameter.flag() : "--no-" + parameter.flag().substr(2));
    } else if (!value.is_array()) {
        words.insert(words.end(), {parameter.flag(), parameterText(parameter, value)});
    } else {
        words.push_back(parameter.flag());
        for (const Json& item : value)
            words.push_back(exactCell(item));
    }
}

} // namespace

JobRequest readJobFile(const Catalog& catalog, const std::filesystem::path& path)
{
    if (isEarlierOutput(path, "report")) {
        const Report report = readReport(path);
        const Manifest& tool = catalog.require(report.tool);
        return {tool.name, resolveParameters(tool, report.parameters),
                report.environment.value("target", "")};
    }
    const Json document =
        readDocument(path, DocumentSize::Typed, 2); // A parameter's type decides what its text means.
    Fields fields(document, path);
    if (const int format = fields.get("format", 1); format > jobFileFormat) {
        badInput("{}: this job has format {}, from a later release. Update Tensorbench to run it.",
                 path.string(), format);
    }
    const auto toolName = fields.require<std::string>("tool");
    const Json given = fields.mapping("parameters");
    const auto target = fields.get<std::string>("target");
    fields.refuseOthers();
    try {
        const Manifest& tool = catalog.require(toolName);
        JobRequest request{tool.name,
                           withAbsolutePaths(tool, resolveParameters(tool, given), path.parent_path()),
                           target, valueWarnings(tool, given)};
        const Json fromHere = withAbsolutePaths(tool, request.parameters, ".");
        for (const NamedPath& input : namedPaths(tool, request.parameters)) {
            if (fromHere.at(input.place) != request.parameters.at(input.place))
                request.warnings.push_back(
                    fmt::format("{} is not beside {}, so it is taken from the working folder.",
                                input.path.string(), path.string()));
        }
        return request;
    } catch (const BadInput& error) {
        badInput("{}: {}", path.string(), error.what());
    }
}

// JSON is valid YAML, and its quoting keeps "007" and "true" as text.
void writeJobFile(const Manifest& tool, const JobRequest& request, const std::filesystem::path& path)
{
    const Json parameters = withRelativePaths(tool, request.parameters, path.parent_path());
    std::string text = fmt::format("format: {}\ntool: {}\n", jobFileFormat, request.tool);
    if (!request.target.empty())
        text += fmt::format("target: {}\n", jsonText(request.target));
    text += "parameters:\n";
    for (const auto& [name, value] : parameters.items()) {
        if (!value.is_null())
            text += fmt::format("  {}: {}\n", name, jsonText(value));
    }
    writeFileAtomically(path, text);
}

std::string commandLine(const Manifest& tool, const JobRequest& request)
{
    std::vector<std::string> words{"tensorbench", tool.name};
    std::vector<std::string> options;
    for (const Parameter& parameter : tool.parameters) {
        const Json value = request.parameters.value(parameter.name, Json());
        if (parameter.positional) {
            for (const Json& item : value)
                words.push_back(exactCell(item));
        } else if (!value.is_null() && value != parameter.defaultValue) {
            appendOption(options, parameter, value);
        }
    }
    words.insert(words.end(), options.begin(), options.end());
    if (!request.target.empty())
        words.insert(words.end(), {"--on", request.target});
    return shellCommand(words);
}

} // namespace tensorbench
