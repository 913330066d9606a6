// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/manifest.h"

#include "core/base/documents.h"
#include "core/base/installation.h"
#include "core/job/dependencies.h"
#include "core/job/fields.h"
#include "core/job/parameters.h"
#include "core/report/cells.h"

#include <array>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

constexpr std::array flagsOfEveryTool{"json", "csv", "pdf", "on", "quiet", "help", "save_job"};

ParameterType parseType(const std::string& name, const std::string& origin)
{
    const std::vector<std::string> names{"flag", "integer", "number", "size", "text", "choice", "path"};
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
        badInput("{}: unknown type '{}'.{}", origin, name, didYouMean(name, names));
    return static_cast<ParameterType>(found - names.begin());
}

std::string requireName(Fields& fields, const std::string& origin)
{
    const auto name = fields.require<std::string>("name");
    if (name.empty() || name[0] == '-' ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos)
        badInput("{}: the name '{}' must consist of lower-case letters, digits, '_' and '-'.", origin, name);
    return name;
}

std::vector<std::string> namesInResource(const std::string& resource)
{
    const fs::path source = resourcesFolder() / resource;
    std::vector<std::string> names;
    if (fs::is_directory(source)) {
        for (const auto& entry : fs::directory_iterator(source))
            names.push_back(entry.path().stem());
        std::ranges::sort(names);
        return names;
    }
    // The user's file of the same name adds to the shipped one.
    for (const fs::path& file : {source, userConfigFolder() / resource}) {
        try {
            const Json document = readDocument(file);
            for (const auto& [key, value] : document.items()) {
                if (std::ranges::count(names, key) == 0)
                    names.push_back(key);
            }
        } catch (const BadInput&) {
            continue; // These are only hints: the tool that needs the file reports its faults.
        }
    }
    return names;
}

std::vector<Requirement> parseRequirements(const std::vector<std::string>& texts)
{
    std::vector<Requirement> requirements;
    std::ranges::transform(texts, std::back_inserter(requirements), parseRequirement);
    return requirements;
}

void parseSlider(Parameter& parameter, const std::vector<std::string>& ends, const std::string& file)
{
    if (ends.empty())
        return;
    const std::int64_t least = parseInteger(ends.front()).value_or(0);
    const std::int64_t most = parseInteger(ends.back()).value_or(0);
    if (parameter.type != ParameterType::Integer || ends.size() != 2 || least < 1 || most <= least)
        badInput(
            "{}: the slider of '{}' needs an integer parameter and two positive ends, such as [16, 4096].",
            file, parameter.name);
    parameter.slider = {least, most};
}

Parameter parseParameter(const Json& entry, const std::string& file)
{
    Fields fields(entry, file);
    Parameter parameter;
    parameter.name = requireName(fields, file);
    if (std::ranges::count(flagsOfEveryTool, parameter.name) > 0)
        badInput("{}: every tool has {}, so a parameter cannot take that name.", file, parameter.flag());
    parameter.type = parseType(fields.get<std::string>("type", "text"), file);
    parameter.label = fields.get("label", columnTitle({parameter.name}));
    parameter.help = trimmed(fields.get<std::string>("help"));
    parameter.unit = fields.get<std::string>("unit");
    parameter.placeholder = exactCell(fields.get<Json>("placeholder"));
    parameter.editor = fields.get<std::string>("editor");
    parameter.minimum = fields.find<double>("minimum");
    parameter.maximum = fields.find<double>("maximum");
    parameter.choices = fields.words("choices");
    parameter.suggestions = fields.words("suggestions");
    if (const auto resource = fields.find<std::string>("suggestions_from"))
        std::ranges::move(namesInResource(*resource), std::back_inserter(parameter.suggestions));
    parameter.opens = fields.words("opens");
    parameter.needs = parseRequirements(fields.words("needs"));
    parameter.shownWhen = parseRequirements(fields.words("shown_when"));
    parameter.clearsExample = fields.words("clears_example");
    parseSlider(parameter, fields.words("slider"), file);
    parameter.isList = fields.get<bool>("list");
    parameter.positional = fields.get<bool>("positional");
    parameter.required = fields.get<bool>("required");
    parameter.advanced = fields.get<bool>("advanced");
    parameter.isOutput = fields.get<bool>("output");
    parameter.replaces = fields.get<std::string>("replaces");
    parameter.isFolder = fields.get<bool>("folder");
    parameter.executes = fields.get<bool>("executes");
    parameter.startsTasks = fields.get<bool>("starts_tasks");
    try {
        const Json fallback = parameter.type == ParameterType::Flag ? Json(false) : Json();
        parameter.defaultValue = resolveValue(parameter, fields.get("default", fallback));
    } catch (const BadParameter& error) {
        badInput("{}: the default of {}", file, error.what());
    }
    fields.refuseOthers();
    return parameter;
}

void expandFolders(Json& value, const fs::path& toolFolder)
{
    if (value.is_structured()) {
        for (Json& item : value)
            expandFolders(item, toolFolder);
    } else if (value.is_string()) {
        std::string text = replaceAll(value.get<std::string>(), "${resources}", resourcesFolder().string());
        text = replaceAll(text, "${plugin}", toolFolder.string());
        value = replaceAll(text, "${scratch}", (userDataFolder() / "scratch").string());
    }
}

std::vector<Preset> parsePresets(const Json& list, const fs::path& file)
{
    std::vector<Preset> presets;
    for (const Json& entry : list) {
        Fields fields(entry, file);
        Preset preset{fields.require<std::string>("title"), fields.mapping("parameters"),
                      fields.words("keeps")};
        fields.refuseOthers();
        expandFolders(preset.parameters, file.parent_path());
        presets.push_back(std::move(preset));
    }
    return presets;
}

Module parseModule(const Json& entry, const std::string& file)
{
    Fields fields(entry, file);
    Module module{requireName(fields, file), fields.words("when"), fields.get<bool>("torch")};
    fields.refuseOthers();
    return module;
}

void checkParameterNames(const Manifest& tool, const std::string& file)
{
    const auto check = [&](const std::string& user, const std::string& name) {
        if (!tool.findParameter(name))
            badInput("{}: {} '{}', which is not a parameter.", file, user, name);
    };
    const auto checkAll = [&](const std::string& user, const std::vector<Requirement>& requirements) {
        for (const Requirement& requirement : requirements) {
            for (const Condition& condition : requirement)
                check(user, condition.parameter);
        }
    };
    for (const Parameter& parameter : tool.parameters) {
        checkAll("'" + parameter.name + "' needs", parameter.needs);
        for (const std::string& name : parameter.clearsExample) {
            if (name != "all")
                check("'" + parameter.name + "' clears", name);
        }
    }
    if (tool.timedWhen)
        checkAll("'timed' names", *tool.timedWhen);
    for (const FormGroup& group : tool.groups) {
        for (const std::string& name : group.parameters)
            check("the group '" + group.title + "' lists", name);
    }
}

} // namespace

std::string Parameter::flag() const
{
    return "--" + replaceAll(name, "_", "-");
}

const Parameter* Manifest::findParameter(std::string_view parameterName) const
{
    const auto found = std::ranges::find(parameters, parameterName, &Parameter::name);
    return found == parameters.end() ? nullptr : &*found;
}

const Module& Manifest::moduleFor(const Json& values) const
{
    for (const Module& module : modules) {
        if (std::ranges::any_of(module.when, [&](const std::string& key) { return isSet(values, key); }))
            return module;
    }
    return modules.back();
}

fs::path Manifest::fileOf(const Module& module) const
{
    return folder / (module.name + ".so");
}

Manifest readManifest(const fs::path& folder)
{
    Manifest tool;
    tool.folder = fs::absolute(folder);
    const std::string file = tool.folder / "tool.yaml";
    const Json document = readDocument(file);
    Fields fields(document, file);
    if (const int version = fields.get("interface", 1); version > pluginInterfaceVersion) {
        badInput("{}: it needs plugin interface {}, and this release has {}. Update Tensorbench.", file,
                 version, pluginInterfaceVersion);
    }
    tool.name = requireName(fields, file);
    tool.title = fields.get("title", columnTitle({tool.name}));
    tool.question = fields.get<std::string>("question");
    tool.description = trimmed(fields.get<std::string>("description"));
    tool.dropHint = trimmed(fields.get<std::string>("drop_hint"));
    tool.icon = fields.get<std::string>("icon");
    tool.order = fields.get("order", tool.order);
    tool.verbatimOutput = fields.get<std::string>("stdout") == "verbatim";
    tool.printedTables = fields.words("print_tables");
    tool.examples = parsePresets(fields.get<Json>("examples"), file);
    tool.actions = parsePresets(fields.get<Json>("actions"), file);
    tool.followUps = parsePresets(fields.get<Json>("follow_ups"), file);
    const Json groups = fields.mapping("groups");
    for (const auto& [title, names] : groups.items()) {
        tool.groups.push_back({title, {}});
        for (const Json& name : names)
            tool.groups.back().parameters.push_back(bareText(name));
    }
    if (const Json timed = fields.get("timed", Json(true)); timed != false)
        tool.timedWhen =
            parseRequirements(timed == true ? std::vector<std::string>() : fields.words("timed"));
    tool.formDefaults = fields.mapping("form_defaults");
    tool.withoutExport = fields.mapping("without_export");
    tool.preview = fields.get<Json>("preview");
    for (const Json& entry : fields.get<Json>("modules"))
        tool.modules.push_back(parseModule(entry, file));
    if (tool.modules.empty())
        tool.modules.push_back({.name = tool.name});
    for (const Json& entry : fields.get<Json>("parameters")) {
        Parameter parameter = parseParameter(entry, file);
        if (tool.findParameter(parameter.name))
            badInput("{}: the parameter '{}' is listed twice.", file, parameter.name);
        tool.parameters.push_back(std::move(parameter));
    }
    if (std::ranges::any_of(tool.parameters, &Parameter::isOutput) && !tool.findParameter("force")) {
        tool.parameters.push_back({.name = "force",
                                   .type = ParameterType::Flag,
                                   .label = "Replace any file",
                                   .help = "Let an output replace a file that is not an earlier output.",
                                   .defaultValue = false,
                                   .advanced = true});
    }
    checkParameterNames(tool, file);
    fields.refuseOthers();
    return tool;
}

} // namespace tensorbench
