// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"

#include "core/base/document_limits.h"
#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/json_text.h"
#include "core/base/machine.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/base/yaml_text.h"

#include <algorithm>

namespace tensorbench {
namespace {

void requireMemoryToParse(std::size_t bytes, std::size_t values, const std::string& origin)
{
    // Asking the system takes longer than parsing a small file.
    constexpr std::size_t surelyFits = 2'000'000;
    if (bytes <= surelyFits)
        return;
    // The text is held up to three times over, and so are the values while arrays grow.
    const double needed = 3 * static_cast<double>(bytes) + 64 * static_cast<double>(values);
    const auto free = static_cast<double>(allocatableBytes());
    if (needed > free)
        badInput("{} takes about {} of memory to open, and {} is free. Open it on a larger machine.", origin,
                 formatBytes(needed), formatBytes(free));
}

void refuseBinary(std::string_view text, const std::string& origin)
{
    if (text.find('\0') != std::string_view::npos)
        badInput("{}: this is a binary file, where JSON or YAML text is needed.", origin);
}

} // namespace

Json parseDocument(std::string_view text, const std::string& origin, DocumentSize size)
{
    refuseBinary(text, origin);
    text = withoutFence(text);
    // What ended the statement that it was copied from.
    if (const std::size_t end = text.find_last_not_of(" \t\n,;"); trimmed(text).find_first_of("[{") == 0)
        text = text.substr(0, end + 1);
    if (size != DocumentSize::AsMemoryAllows) {
        checkJsonLimits(text, origin);
    } else {
        const JsonOutline outline = outlineJson(text);
        if (outline.depth > limits::documentDepth)
            refuseNesting(origin);
        requireMemoryToParse(text.size(), outline.values, origin);
    }
    ParsedJson json = parseLooseJson(text);
    if (json.value)
        return std::move(*json.value);

    const bool mayBeYaml = isWithinYamlLimits(text);
    ParsedJson yaml = mayBeYaml ? parseYaml(text, origin) : ParsedJson();
    if (yaml.value)
        return std::move(*yaml.value);
    if (trimmed(text).find_first_of("{[/") == 0)
        badInput("{}: not valid JSON: {}", origin, json.fault);
    if (!mayBeYaml)
        badInput(
            "{} is not JSON, and passes the limit of {} MB or {} punctuation marks of YAML. Save it as JSON.",
            origin, limits::yamlBytes / 1'000'000, limits::yamlMarks);
    badInput("{}: not valid YAML at {}", origin, yaml.fault);
}

std::string readDocumentText(const std::filesystem::path& path, DocumentSize size)
{
    const InputFile file(path);
    const std::string start = file.read(sniffedBytes);
    if (const auto wrongFile = describeWrongFile(start); wrongFile && !start.empty())
        badInput("{} {}", path.string(), *wrongFile);
    refuseBinary(decodeText(start), path);
    if (size != DocumentSize::AsMemoryAllows)
        checkTextSize(file.size(), size == DocumentSize::Typed ? limits::typedBytes : limits::jsonBytes,
                      path);
    requireMemoryToParse(file.size(), 0, path);
    return decodeText(file.read());
}

Json readDocument(const std::filesystem::path& path, DocumentSize size)
{
    const std::string text = readDocumentText(path, size);
    if (trimmed(text).empty())
        badInput("{}: the file is empty.", path.string());
    return parseDocument(text, path.string(), size);
}

std::string_view withoutFence(std::string_view text)
{
    const std::string_view inner = trimmed(text);
    const std::size_t start = inner.find('\n');
    if (!inner.starts_with("```") || !inner.ends_with("```") || start == std::string_view::npos)
        return text;
    return inner.substr(start, inner.size() - 3 - start);
}

const Json* findMember(const Json& object, const std::string& name)
{
    if (!object.is_object())
        return nullptr;
    const auto& members = object.get_ref<const Json::object_t&>();
    auto found = members.find(name);
    if (found == members.end()) {
        found = std::ranges::find_if(members, [&](const auto& member) {
            return member.first.size() == name.size() && lowerCase(member.first) == name;
        });
    }
    return found == members.end() ? nullptr : &found->second;
}

void applyOverrides(Json& document, const std::vector<std::string>& settings)
{
    if (settings.size() > limits::overrides)
        badInput("--override passes the limit of {} settings. Put them in a config.", limits::overrides);
    for (const std::string& setting : settings) {
        const auto equals = setting.find('=');
        const auto keys = split(trimmed(std::string_view(setting).substr(0, equals)), ".");
        if (equals == std::string::npos || std::ranges::count(keys, "") > 0 ||
            keys.size() > limits::documentDepth)
            badInput("--override '{}': write it as key=value, such as data.height=256.", setting);
        Json* place = &document;
        for (const std::string& key : keys) {
            if (!place->is_object() && !place->is_null())
                badInput("--override '{}': what comes before '{}' is a value, not a group of keys.", setting,
                         key);
            place = &(*place)[key];
        }
        const std::string value(trimmed(std::string_view(setting).substr(equals + 1)));
        const bool isStructured = value.find_first_of("[{\"'") == 0 || value == "null" || value == "~";
        *place = isStructured ? parseDocument(value, "--override " + setting) : plainScalar(value);
    }
}

} // namespace tensorbench
