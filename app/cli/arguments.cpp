// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/arguments.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <iostream>

namespace tensorbench::cli {
namespace {

void addParameter(CLI::App& parser, const Parameter& parameter, Json& given)
{
    const auto store = [&given, name = parameter.name](const auto& value) { given[name] = value; };
    if (parameter.type == ParameterType::Flag) {
        parser.add_flag_function(fmt::format("{},!--no-{}", parameter.flag(), parameter.flag().substr(2)),
                                 [store](std::int64_t count) { store(count > 0); });
        return;
    }
    // CLI11 compares positional names with flags, so these get names that no flag has.
    const std::string name = parameter.positional ? "given_" + parameter.name : parameter.flag();
    if (!parameter.isList) {
        auto* named = parser.add_option_function<std::string>(parameter.flag(), store);
        named->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
        if (parameter.positional)
            parser.add_option_function<std::string>(name, store);
        return;
    }
    auto* option = parser.add_option_function<std::vector<std::string>>(name, store);
    if (!parameter.positional)
        option->expected(0, -1);
}

void refuseLeftovers(const Manifest& tool, const std::vector<std::string>& leftovers)
{
    for (const std::string& word : leftovers) {
        if (word == "--")
            continue;
        const std::string flag = word.substr(0, word.find('='));
        if (word.starts_with('-')) {
            badInput("{} has no flag {}.{} See `tensorbench {} --help`.", tool.name, flag,
                     didYouMean(flag, flagsOf(tool)), tool.name);
        }
        badInput("'{}' is one argument too many. See `tensorbench {} --help`.", word, tool.name);
    }
}

} // namespace

Arguments parseArguments(const Manifest& tool, std::vector<std::string> words)
{
    Arguments arguments;
    CommonOptions& options = arguments.options;
    CLI::App parser;
    parser.set_help_flag();
    parser.allow_extras();
    parser.add_flag("-h,--help", options.help);
    parser.add_flag("-q,--quiet", options.quiet);
    if (!tool.findParameter("force"))
        parser.add_flag("--force", options.force);
    if (!tool.findParameter("full_tables"))
        parser.add_flag("--full-tables", options.fullTables);
    parser.add_option("--json", options.json);
    parser.add_option("--csv", options.csv);
    parser.add_option("--pdf", options.pdf);
    parser.add_option("--on", options.target);
    parser.add_option("--save-job", options.saveJob);
    try {
        for (const Parameter& parameter : tool.parameters)
            addParameter(parser, parameter, arguments.given);
        std::ranges::reverse(words); // CLI11 takes them from the back.
        parser.parse(words);
    } catch (const CLI::Error& error) {
        badInput("{}. See `tensorbench {} --help`.", error.what(), tool.name);
    }
    refuseLeftovers(tool, parser.remaining());
    for (const Parameter& parameter : tool.parameters) {
        if (parameter.positional && !parameter.isList && parser.count(parameter.flag()) > 0 &&
            parser.count("given_" + parameter.name) > 0)
            badInput("'{}' is one argument too many, since {} is given too. Keep one.",
                     parser.get_option("given_" + parameter.name)->results().back(), parameter.flag());
    }
    for (const char* flag : {"--json", "--csv", "--pdf", "--on", "--save-job"}) {
        if (parser.count(flag) > 0 && parser.get_option(flag)->results().back().empty())
            std::cerr << "warning: " << flag << " is empty, so it counts as not given.\n";
    }
    if (options.fullTables && options.pdf.empty())
        std::cerr << "warning: --full-tables has no effect without --pdf.\n";
    return arguments;
}

std::vector<std::string> flagsOf(const Manifest& tool)
{
    std::vector<std::string> flags;
    for (const Parameter& parameter : tool.parameters) {
        if (!parameter.positional && parameter.name != "force")
            flags.push_back(parameter.flag());
    }
    flags.insert(flags.end(), {"--json", "--csv", "--pdf", "--full-tables", "--on", "--save-job", "--force",
                               "--quiet", "--help"});
    return flags;
}

} // namespace tensorbench::cli
