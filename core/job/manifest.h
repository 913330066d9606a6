// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

#include <filesystem>

// A tool's tool.yaml, which docs/plugins.md describes key by key.
namespace tensorbench {

enum class ParameterType { Flag, Integer, Number, Size, Text, Choice, Path };

/// True when a parameter is set or, with `value`, when it has that value.
struct Condition {
    std::string parameter{};
    std::optional<std::string> value{};
    bool isNegated = false;
};

/// Met when any of its conditions is true.
using Requirement = std::vector<Condition>;

struct Parameter {
    std::string name;
    ParameterType type = ParameterType::Text;
    std::string label;
    std::string help;
    std::string unit;
    std::string placeholder; ///< What happens when it is left empty.
    std::string editor;
    std::string replaces; ///< For an output: the kind of file that it may replace without --force.
    Json defaultValue;    ///< Null where there is none.
    std::optional<double> minimum;
    std::optional<double> maximum;
    std::vector<std::string> choices;
    std::vector<std::string> suggestions;
    std::vector<std::string> opens; ///< Kinds of file, as fileKindName() spells them.
    std::vector<Requirement> needs; ///< The parameter has an effect only when all of these are met.
    /// The form shows it only while these are met, or while it is set. They may also name a result's summary.
    std::vector<Requirement> shownWhen;
    /// The parameters whose values from an example go when the user edits this one. May be "all".
    std::vector<std::string> clearsExample;
    std::optional<std::pair<std::int64_t, std::int64_t>> slider; ///< The ends of a slider in the form.
    bool isList = false;
    bool positional = false;
    bool required = false;
    bool advanced = false;
    bool isOutput = false;
    bool isFolder = false;
    bool executes = false;    ///< Setting it runs the user's code.
    bool startsTasks = false; ///< When it is set, the tool submits Slurm jobs, and is not one itself.

    std::string flag() const; ///< "--memory-limit"
};

/// A named set of parameter values: an example, an extra button beside Run, or a follow-up of a result.
struct Preset {
    std::string title;
    Json parameters = Json::object();
    /// The parameters that a follow-up takes from the result, or that outlast an example's input.
    std::vector<std::string> keeps{};
};

/// A heading in the form, and the parameters under it.
struct FormGroup {
    std::string title;
    std::vector<std::string> parameters;
};

struct Module {
    std::string name;
    std::vector<std::string> when; ///< Chosen when any of these parameters is set. Empty: always.
    bool needsTorch = false;
};

struct Manifest {
    std::filesystem::path folder;
    std::string name;
    std::string title;
    std::string question;
    std::string description;
    std::string dropHint;
    std::string icon;
    int order = 100;
    bool verbatimOutput = false; ///< Standard output is what the tool prints, and nothing more.
    std::vector<std::string> printedTables;
    std::vector<Module> modules;
    std::vector<Parameter> parameters;
    std::vector<Preset> examples;
    std::vector<Preset> actions;
    std::vector<Preset> followUps;
    std::vector<FormGroup> groups;
    /// A run measures time or memory when all of these are met. Without a list, no run does.
    std::optional<std::vector<Requirement>> timedWhen;
    /// The values that the window's form starts with, where they differ from the defaults.
    Json formDefaults = Json::object();
    /// Values that turn a run into a quick preview without side effects. Null where there is none.
    Json preview;
    /// Values that spare work in a terminal run whose report nobody will see.
    Json withoutExport = Json::object();

    const Parameter* findParameter(std::string_view parameterName) const;
    const Module& moduleFor(const Json& values) const;
    std::filesystem::path fileOf(const Module& module) const;
};

/// Reads FOLDER/tool.yaml. Throws BadInput.
Manifest readManifest(const std::filesystem::path& folder);

} // namespace tensorbench
