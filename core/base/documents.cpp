// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"

#include "core/base/errors.h"
#include "core/base/mapped_file.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <utf8proc.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace tensorbench {
namespace {

constexpr int maxDocumentDepth = 200;
/// How far YAML's aliases may expand a document: values and characters for each byte of its text.
constexpr std::size_t maxExpansion = 100;

std::string fromUtf16(std::string_view bytes, bool bigEndian)
{
    const auto unitAt = [&](std::size_t at) {
        const auto first = static_cast<unsigned char>(bytes[at]);
        const auto second = static_cast<unsigned char>(bytes[at + 1]);
        return bigEndian ? first << 8 | second : second << 8 | first;
    };
    std::string text;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        int point = unitAt(at);
        if ((point & 0xFC00) == 0xD800 && at + 3 < bytes.size() && (unitAt(at + 2) & 0xFC00) == 0xDC00) {
            at += 2;
            point = 0x10000 + ((point & 0x3FF) << 10) + (unitAt(at) & 0x3FF);
        }
        std::array<utf8proc_uint8_t, 4> encoded{};
        const auto length =
            utf8proc_encode_char(utf8proc_codepoint_valid(point) ? point : 0xFFFD, encoded.data());
        text.append(encoded.begin(), encoded.begin() + length);
    }
    return text;
}

/// Blanks out each comma that only a closing bracket follows, so that positions stay as they were.
std::string withoutTrailingCommas(std::string_view source)
{
    std::string text(source);
    auto comma = std::string::npos;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (source.substr(at, 2) == "//" || source.substr(at, 2) == "/*") {
            const std::string_view closing = text[at + 1] == '/' ? "\n" : "*/";
            at = std::min(text.find(closing, at + 2), text.size()) + closing.size() - 1;
        } else if (letter == '"') {
            for (++at; at < text.size() && text[at] != '"'; ++at)
                at += text[at] == '\\' ? 1 : 0;
            comma = std::string::npos;
        } else if ((letter == ']' || letter == '}') && comma != std::string::npos) {
            text[std::exchange(comma, std::string::npos)] = ' ';
        } else if (letter != ' ' && letter != '\n' && letter != '\t' && letter != '\r') {
            comma = letter == ',' ? at : std::string::npos;
        }
    }
    return text;
}

/// Gathers an object's members in linear time, where inserting into an ordered object is quadratic.
class ObjectBuilder {
public:
    void set(const std::string& key, Json value)
    {
        const auto [position, isNew] = m_positions.emplace(key, m_members.size());
        if (isNew)
            m_members.emplace_back(key, std::move(value));
        else
            m_members[position->second].second = std::move(value);
    }
    Json finish()
    {
        return Json::object_t(std::make_move_iterator(m_members.begin()),
                              std::make_move_iterator(m_members.end()));
    }

private:
    std::vector<std::pair<std::string, Json>> m_members;
    std::unordered_map<std::string, std::size_t> m_positions;
};

[[noreturn]] void refuseDepth(const std::string& origin)
{
    badInput("{}: nested more than {} levels deep, which is past the limit.", origin, maxDocumentDepth);
}

class JsonReader final : public nlohmann::json_sax<Json> {
public:
    explicit JsonReader(std::string origin) : m_origin(std::move(origin)) {}

    std::optional<Json> read(std::string_view text)
    {
        if (Json::sax_parse(withoutTrailingCommas(text), this, Json::input_format_t::json, true, true))
            return std::move(m_result);
        return std::nullopt;
    }
    const std::string& fault() const { return m_fault; }

    bool null() override { return add(nullptr); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override { return add(value); }
    bool number_float(number_float_t value, const string_t&) override { return add(value); }
    bool string(string_t& value) override { return add(std::move(value)); }
    bool binary(binary_t&) override { return false; }
    bool start_object(std::size_t) override { return open(nullptr); }
    bool start_array(std::size_t) override { return open(Json::array()); }
    bool end_object() override { return close(m_open.back().object.finish()); }
    bool end_array() override { return close(std::move(m_open.back().array)); }
    bool key(string_t& name) override
    {
        m_open.back().key = std::move(name);
        return true;
    }
    bool parse_error(std::size_t, const std::string&, const nlohmann::detail::exception& error) override
    {
        const std::string_view message = error.what();
        m_fault = message.substr(message.find(']') + 2, 300);
        return false;
    }

private:
    struct Container {
        Json array; ///< Null for an object.
        ObjectBuilder object{};
        std::string key{};
    };

    bool add(Json value)
    {
        if (m_open.empty())
            m_result = std::move(value);
        else if (m_open.back().array.is_array())
            m_open.back().array.push_back(std::move(value));
        else
            m_open.back().object.set(m_open.back().key, std::move(value));
        return true;
    }
    bool open(Json array)
    {
        if (m_open.size() >= maxDocumentDepth)
            refuseDepth(m_origin);
        m_open.push_back({std::move(array)});
        return true;
    }
    bool close(Json container)
    {
        m_open.pop_back();
        return add(std::move(container));
    }

    std::string m_origin;
    std::vector<Container> m_open;
    Json m_result;
    std::string m_fault;
};

Json plainScalar(const std::string& text)
{
    const std::string word = lowerCase(text);
    if (word == "true" || word == "false")
        return word == "true";
    if (word == ".inf" || word == "-.inf" || word == ".nan")
        return *parseNumber(replaceAll(word, ".", ""));
    if (word.find_first_not_of("0123456789+-.e_") != std::string::npos || word.starts_with('_'))
        return text;
    if (const auto integer = parseInteger(word); integer && word.find_first_of(".e") == std::string::npos)
        return *integer;
    if (const auto number = parseNumber(word))
        return *number;
    return text;
}

class YamlReader {
public:
    explicit YamlReader(std::string origin) : m_origin(std::move(origin)) {}

    Json read(std::string_view text)
    {
        m_budget = maxExpansion * text.size() + 100'000;
        return convert(YAML::Load(std::string(text)), 0);
    }

private:
    Json convert(const YAML::Node& node, int depth)
    {
        if (depth > maxDocumentDepth)
            refuseDepth(m_origin);
        spend(node);
        if (node.IsScalar())
            return node.Tag() == "?" ? plainScalar(node.Scalar()) : Json(node.Scalar());
        if (node.IsMap())
            return convertMap(node, depth);
        if (!node.IsSequence())
            return nullptr;
        Json list = Json::array();
        for (const YAML::Node& item : node)
            list.push_back(convert(item, depth + 1));
        return list;
    }

    Json convertMap(const YAML::Node& node, int depth)
    {
        ObjectBuilder object;
        for (const auto& member : node) {
            if (member.first.Scalar() == "<<")
                merge(convert(member.second, depth + 1), object);
        }
        for (const auto& member : node) {
            spend(member.first);
            if (member.first.Scalar() != "<<")
                object.set(member.first.Scalar(), convert(member.second, depth + 1));
        }
        return object.finish();
    }

    static void merge(const Json& source, ObjectBuilder& object)
    {
        if (source.is_array()) {
            std::for_each(source.rbegin(), source.rend(), [&](const Json& item) { merge(item, object); });
            return;
        }
        for (const auto& [key, value] : source.items())
            object.set(key, value);
    }

    void spend(const YAML::Node& node)
    {
        const std::size_t cost = 1 + node.Scalar().size();
        if (cost > m_budget)
            badInput("{}: its aliases expand it over {} times, which is past the limit.", m_origin,
                     maxExpansion);
        m_budget -= cost;
    }

    std::string m_origin;
    std::size_t m_budget = 0;
};

} // namespace

std::string decodeText(std::string_view bytes)
{
    std::string text;
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
        text = fromUtf16(bytes.substr(2), bytes[0] == '\xFE');
    else if (bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) && (bytes[2] == 0) == (bytes[0] == 0))
        text = fromUtf16(bytes, bytes[0] == 0);
    else
        text = bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (text.find('\r') == std::string::npos)
        return text;
    return replaceAll(replaceAll(text, "\r\n", "\n"), "\r", "\n");
}

std::string readTextFile(const std::filesystem::path& path)
{
    return decodeText(MappedFile(path).text());
}

Json parseDocument(std::string_view text, const std::string& origin)
{
    if (text.find('\0') != std::string_view::npos)
        badInput("{}: this is a binary file, where JSON or YAML text is needed.", origin);
    JsonReader json(origin);
    if (auto document = json.read(text))
        return std::move(*document);
    try {
        return YamlReader(origin).read(text);
    } catch (const YAML::Exception& error) {
        if (trimmed(text).starts_with('{') || trimmed(text).starts_with('['))
            badInput("{}: not valid JSON: {}", origin, json.fault());
        badInput("{}: not valid YAML at line {}: {}.", origin, error.mark.line + 1, error.msg);
    }
}

Json readDocument(const std::filesystem::path& path)
{
    const std::string text = readTextFile(path);
    if (trimmed(text).empty())
        badInput("{}: the file is empty.", path.string());
    return parseDocument(text, path.string());
}

void applyOverrides(Json& document, const std::vector<std::string>& settings)
{
    for (const std::string& setting : settings) {
        const auto equals = setting.find('=');
        const auto keys = split(trimmed(std::string_view(setting).substr(0, equals)), ".");
        if (equals == std::string::npos || std::ranges::count(keys, "") > 0 || keys.size() > maxDocumentDepth)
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
