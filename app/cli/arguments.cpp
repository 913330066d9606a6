// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/cli/arguments.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <iostream>

namespace tensorbench::cli {
namespace {

// CLI11 splits and unescapes a word in square brackets, in a different way in each version. A NUL after the
// last bracket, which no argument can contain, makes it leave the word alone.
void guardBrackets(std::string& word)
{
    if (word.ends_with(']'))
        word += '\0';
}

std::string withoutGuard(std::string word)
{
    std::erase(word, '\0');
    return word;
}

/// "[a,[b,c]]" gives "a" and "[b,c]". Any other word, such as "[a],[b]", is one item.
std::vector<std::string> itemsOf(const std::string& word)
{
    if (!word.starts_with('[') || !word.ends_with(']'))
        return {word};
    std::vector<std::string> items(1);
    int depth = 0;
    for (const char letter : word.substr(1, word.size() - 2)) {
        depth += (letter == '[') - (letter == ']');
        if (depth < 0)
            return {word};
        if (letter == ',' && depth == 0)
            items.emplace_back();
        else
            items.back() += letter;
    }
    return items;
}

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
    const auto storeItems = [store](const std::vector<std::string>& words) {
        std::vector<std::string> items;
        for (const std::string& word : words)
            std::ranges::move(itemsOf(word), std::back_inserter(items));
        store(items);
    };
    auto* option = parser.add_option_function<std::vector<std::string>>(name, storeItems);
    if (!parameter.positional)
        option->expected(0, -1);
}

void refuseLeftovers(const Manifest& tool, const std::vector<std::string>& leftovers)
{
    for (const std::string& leftover : leftovers) {
        const std::string word = withoutGuard(leftover);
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
        for (CLI::Option* option : parser.get_options())
            option->transform(withoutGuard);
        std::ranges::for_each(words, guardBrackets);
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
