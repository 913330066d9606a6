// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/json_text.h"

#include "core/base/document_limits.h"
#include "core/base/errors.h"
#include "core/base/object_builder.h"

#include <algorithm>

namespace tensorbench {
namespace {

/// Visits the position of each character outside blanks and comments. A string counts as one.
template <typename Visit>
void forEachMark(std::string_view text, Visit visit)
{
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '/' && (text.substr(at, 2) == "//" || text.substr(at, 2) == "/*")) {
            const std::string_view closing = text[at + 1] == '/' ? "\n" : "*/";
            at = std::min(text.find(closing, at + 2), text.size()) + closing.size() - 1;
        } else if (letter != ' ' && letter != '\n' && letter != '\t' && letter != '\r') {
            visit(at);
        }
        if (letter == '"') {
            for (++at; at < text.size() && text[at] != '"'; ++at)
                at += text[at] == '\\' ? 1 : 0;
        }
    }
}

/// Blanks out each comma that only a closing bracket follows, so that positions stay as they were.
std::string withoutTrailingCommas(std::string_view source)
{
    std::string text(source);
    std::size_t previous = 0;
    forEachMark(source, [&](std::size_t at) {
        if ((source[at] == ']' || source[at] == '}') && source[previous] == ',')
            text[previous] = ' ';
        previous = at;
    });
    return text;
}

class JsonReader final : public nlohmann::json_sax<Json> {
public:
    ParsedJson read(std::string_view text, bool allowsComments)
    {
        if (!Json::sax_parse(text, this, Json::input_format_t::json, true, allowsComments))
            m_result.value.reset();
        return std::move(m_result);
    }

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
        m_result.fault = plainMessage(error);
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
            m_result.value.emplace(std::move(value));
        else if (m_open.back().array.is_array())
            m_open.back().array.push_back(std::move(value));
        else
            m_open.back().object.set(std::move(m_open.back().key), std::move(value));
        return true;
    }

    bool open(Json array)
    {
        m_open.push_back({std::move(array)});
        return m_open.size() <= limits::documentDepth;
    }

    bool close(Json container)
    {
        m_open.pop_back();
        return add(std::move(container));
    }

    std::vector<Container> m_open;
    ParsedJson m_result;
};

} // namespace

std::string jsonText(const Json& value)
{
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string bareText(const Json& value)
{
    return value.is_string() ? value.get<std::string>() : jsonText(value);
}

std::optional<Json> parseJson(std::string_view text)
{
    return JsonReader().read(text, false).value;
}

ParsedJson parseLooseJson(std::string_view text)
{
    return JsonReader().read(withoutTrailingCommas(text), true);
}

JsonOutline outlineJson(std::string_view text)
{
    JsonOutline outline;
    std::size_t depth = 0;
    forEachMark(text, [&](std::size_t at) {
        const bool opens = text[at] == '[' || text[at] == '{';
        outline.values += opens || text[at] == ',' ? 1 : 0;
        if (opens)
            outline.depth = std::max(outline.depth, ++depth);
        else if ((text[at] == ']' || text[at] == '}') && depth > 0)
            --depth;
    });
    return outline;
}

void checkJsonLimits(std::string_view text, const std::string& origin)
{
    checkTextSize(text.size(), limits::jsonBytes, origin);
    const JsonOutline outline = outlineJson(text);
    if (outline.depth > limits::documentDepth)
        refuseNesting(origin);
    if (outline.values > limits::jsonValues)
        badInput("{} passes the limit of {} JSON values. Check that it is the right file.", origin,
                 limits::jsonValues);
}

void checkTextSize(std::size_t bytes, std::size_t limit, const std::string& origin)
{
    if (bytes > limit)
        badInput("{} passes the limit of {} MB of text. Check that it is the right file.", origin,
                 limit / 1'000'000);
}

void refuseNesting(const std::string& origin)
{
    badInput("{} passes the limit of {} levels of nesting. Check that it is the right file.", origin,
             limits::documentDepth);
}

std::string plainMessage(const std::exception& error)
{
    constexpr std::size_t longest = 300;
    const std::string_view message = error.what();
    return std::string(message.substr(message.starts_with("[json.") ? message.find(']') + 2 : 0, longest));
}

} // namespace tensorbench
