// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/machine.h"
#include "core/base/parsers.h"
#include "core/base/text.h"
#include "core/base/units.h"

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
        badInput("{}: this is a binary file, or UTF-16 without a byte order mark. JSON or YAML in UTF-8 is "
                 "needed.",
                 origin);
}

/// True at the start of what YAML allows and JSON does not: a # comment, True, 1_000 or 1M.
bool isYamlOnly(std::string_view rest, char previous)
{
    const std::string word = lowerCase(rest.substr(0, 4));
    const bool isSuffix =
        previous >= '0' && previous <= '9' && std::string_view("_kmb").find(word[0]) != std::string::npos;
    return rest[0] == '#' || isSuffix ||
           ((word == "true" || word == "fals" || word == "null") && !rest.starts_with(word));
}

/// Chooses the parser. Text that starts with a bracket is JSON, unless it is written in YAML's flow style.
bool isJson(std::string_view text)
{
    char previous = 0;
    bool hasKey = false;
    for (std::size_t at = text.find_first_not_of(" \t\r\n"); at < text.size();
         at = text.find_first_not_of(" \t\r\n", at + 1)) {
        const std::string_view rest = text.substr(at);
        if (rest.starts_with("//") || rest.starts_with("/*")) {
            const std::string_view closing = rest[1] == '/' ? "\n" : "*/";
            at = std::min(text.find(closing, at + 2), text.size()) + closing.size() - 1;
            continue;
        }
        if (previous == 0 && rest[0] != '[' && rest[0] != '{')
            return false;
        if (text.size() > limits::yamlBytes)
            return true;
        const bool endsUnquotedKey = rest[0] == ':' && !std::exchange(hasKey, true) && previous != '"';
        if (endsUnquotedKey || isYamlOnly(rest, previous))
            return false;
        previous = rest[0];
        if (previous == '"') {
            for (++at; at < text.size() && text[at] != '"'; ++at)
                at += text[at] == '\\' ? 1 : 0;
        }
    }
    return previous != 0;
}

} // namespace

void DocumentSource::refuse(std::string_view language, std::size_t position, std::string_view cause) const
{
    const std::string_view before = text.substr(0, std::min(position, text.find_last_not_of(" \t\n")));
    // A program may write a whole file on one line, so quote only the part around the fault.
    const std::size_t start =
        std::max(before.rfind('\n') + 1, before.size() - std::min<std::size_t>(before.size(), 40));
    const std::string_view line = text.substr(start, text.find('\n', start) - start).substr(0, 80);
    if (line.starts_with("```"))
        cause = "this is a Markdown fence. Delete it, and the closing one.";
    else if (line.find("\u00A0") != std::string_view::npos)
        cause = "it has a no-break space, as text from a web page does. Type plain spaces instead.";
    else if (language == "YAML" && line.find('\t') < line.find_first_not_of(" \t"))
        cause = "it is indented with a tab. Indent it with spaces.";
    badInput("{}: not valid {} at line {}, '{}': {}", origin, language, 1 + std::ranges::count(before, '\n'),
             trimmed(line), cause);
}

void DocumentSource::checkDepth(std::size_t depth) const
{
    if (depth > limits::documentDepth)
        badInput("{} passes the limit of {} levels of nesting. Check that it is the right file.", origin,
                 limits::documentDepth);
}

void checkTextSize(std::size_t bytes, std::size_t limit, const std::string& origin)
{
    if (bytes > limit)
        badInput("{} passes the limit of {} MB of text. Check that it is the right file.", origin,
                 limit / 1'000'000);
}

Json parseDocument(std::string_view text, const std::string& origin, DocumentSize size, std::size_t textDepth)
{
    refuseBinary(text, origin);
    const bool isUnlimited = size == DocumentSize::AsMemoryAllows;
    if (isUnlimited)
        requireMemoryToParse(text.size(), std::ranges::count(text, ','), origin);
    const DocumentSource source{text, origin, isUnlimited ? text.size() : limits::jsonValues, textDepth};
    return isJson(text) ? parseJsonSource(source) : parseYamlSource(source);
}

std::string readDocumentText(const std::filesystem::path& path, DocumentSize size)
{
    const InputFile file(path);
    const std::string start = file.read(sniffedBytes);
    if (const auto wrongFile = describeWrongFile(start); wrongFile && !start.empty())
        badInput("{} {}", path.string(), *wrongFile);
    if (!hasUtf16Mark(start))
        refuseBinary(start, path);
    if (size != DocumentSize::AsMemoryAllows)
        checkTextSize(file.size(), size == DocumentSize::Typed ? limits::typedBytes : limits::jsonBytes,
                      path);
    requireMemoryToParse(file.size(), 0, path);
    return decodeText(file.read(), path);
}

Json readDocument(const std::filesystem::path& path, DocumentSize size, std::size_t textDepth)
{
    const std::string text = readDocumentText(path, size);
    if (trimmed(text).empty())
        badInput("{}: the file is empty.", path.string());
    return parseDocument(text, path.string(), size, textDepth);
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

const Json& memberOf(const Json& object, const char* name)
{
    static const Json absent;
    const auto found = object.find(name);
    return found == object.end() ? absent : *found;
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
        // A key that holds a quoted number, such as a revision "1.9", is text and stays text.
        const bool holdsText = place->is_string() && plainScalar(place->get<std::string>()).is_number();
        if (value.find_first_of("[{\"'") == 0 || lowerCase(value) == "null" || value == "~")
            *place = parseYamlSource({value, "--override " + shortened(setting, 200)});
        else
            *place = holdsText ? Json(value) : plainScalar(value);
    }
}

} // namespace tensorbench
