// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/help.h"

#include "core/base/text.h"
#include "core/job/parameters.h"
#include "core/job/request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tensorbench::cli {
namespace {

constexpr std::size_t pageWidth = 100;

/// Continues a line that is `indent` columns long, and wraps to that column.
std::string wrapped(std::string_view text, std::size_t indent)
{
    std::string result;
    std::size_t column = indent;
    for (const std::string& word : split(trimmed(text), " \n")) {
        if (column > indent && column + word.size() >= pageWidth) {
            result.append("\n").append(indent, ' ');
            column = indent;
        } else if (column > indent) {
            result += ' ';
        }
        result += word;
        column += word.size() + 1;
    }
    return result + '\n';
}

std::string entry(std::string_view term, std::string_view explanation, std::size_t indent = 30)
{
    if (term.size() + 4 > indent)
        return fmt::format("  {}\n{:{}}{}", term, "", indent, wrapped(explanation, indent));
    return fmt::format("  {:{}}{}", term, indent - 2, wrapped(explanation, indent));
}

std::string valueName(const Parameter& parameter)
{
    switch (parameter.type) {
    case ParameterType::Integer:
        return "N";
    case ParameterType::Number:
        return "X";
    case ParameterType::Size:
        return "SIZE";
    case ParameterType::Choice:
        return fmt::format("{}", fmt::join(parameter.choices, "|"));
    case ParameterType::Path:
        return parameter.isFolder ? "FOLDER" : "PATH";
    default:
        return "TEXT";
    }
}

std::string term(const Parameter& parameter)
{
    const char* more = parameter.isList ? "..." : "";
    if (parameter.positional) {
        std::string name = parameter.name;
        std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
        return name + more;
    }
    if (parameter.type == ParameterType::Flag)
        return parameter.defaultValue == true ? "--[no-]" + parameter.flag().substr(2) : parameter.flag();
    return fmt::format("{} {}{}", parameter.flag(), valueName(parameter), more);
}

std::string explanation(const Parameter& parameter)
{
    std::string text = parameter.help;
    if (!parameter.defaultValue.is_null() && parameter.type != ParameterType::Flag) {
        text += fmt::format(" [default: {}{}{}]", parameterText(parameter, parameter.defaultValue),
                            parameter.unit.empty() ? "" : " ", parameter.unit);
    } else if (!parameter.placeholder.empty() && !parameter.required) {
        text += fmt::format(" [default: {}]", parameter.placeholder);
    }
    if (!parameter.suggestions.empty() && parameter.editor.empty())
        text += fmt::format(" [such as: {}]", fmt::join(parameter.suggestions, ", "));
    return text;
}

std::string parameterSection(const Manifest& tool, const char* title, bool advanced)
{
    std::string text;
    for (const Parameter& parameter : tool.parameters) {
        if (parameter.advanced == advanced && !(advanced && parameter.name == "force"))
            text += entry(term(parameter), explanation(parameter));
    }
    return text.empty() ? text : fmt::format("\n{}:\n{}", title, text);
}

std::string commonOptionsHelp()
{
    return "\nFor every tool:\n" +
           entry("--json FILE|-", "Write the report as JSON; with -, to standard output.") +
           entry("--csv FOLDER", "Write each table as a CSV file.") +
           entry("--pdf FILE", "Write the report, with its plots, as a PDF.") +
           entry("--full-tables", "Print long tables in the PDF too.") +
           entry("--on TARGET", "Run on a remote target from targets.yaml.") +
           entry("--save-job FILE", "Write a job file for `tensorbench run`, and do not run.") +
           entry("--force", "Let an output replace a file that is not an earlier output. Inputs and "
                            "read-only files are never replaced.") +
           entry("-q, --quiet", "Show no progress and no log.");
}

} // namespace

std::string programHelp(const Catalog& catalog)
{
    constexpr std::size_t indent = 24;
    std::string text = "Tensorbench answers the questions to ask before spending GPU hours.\n\n"
                       "Usage: tensorbench TOOL [ARGUMENTS]\n       tensorbench TOOL --help\n\nTools:\n";
    for (const Manifest& tool : catalog.tools)
        text += entry(tool.name, tool.question, indent);
    return text + "\nOther commands:\n" +
           entry("run JOB.yaml", "Run a saved job, or repeat a report.", indent) +
           entry("report REPORT.json", "Show or export a saved report.", indent) +
           entry("doctor", "Report devices, versions and what is missing.", indent) +
           entry("doctor --gpu", "Run the tools on your GPU, and check their results.", indent) +
           entry("setup", "Install the LibTorch that suits the GPU, for this user.", indent) +
           commonOptionsHelp() +
           "\nExit status: 0 done, 1 a check failed, 2 bad input, 3 the run failed, 130 cancelled.\n";
}

std::string toolHelp(const Manifest& tool)
{
    std::string usage = "tensorbench " + tool.name;
    for (const Parameter& parameter : tool.parameters) {
        if (parameter.required)
            usage += fmt::format(" {}", term(parameter));
        else if (parameter.positional)
            usage += fmt::format(" [{}]", term(parameter));
    }
    std::string text = fmt::format("{}\n\nUsage: {} [OPTIONS]\n", tool.question, usage);
    if (!tool.description.empty())
        text += '\n' + wrapped(tool.description, 0);
    text += parameterSection(tool, "Arguments", false) + parameterSection(tool, "Advanced", true);
    text += commonOptionsHelp();
    if (!tool.examples.empty())
        text += "\nExamples:\n";
    for (const Preset& example : tool.examples) {
        const JobRequest request{tool.name, resolveParameters(tool, example.parameters)};
        text += fmt::format("  # {}\n  {}\n", example.title, commandLine(tool, request));
    }
    return text;
}

} // namespace tensorbench::cli
