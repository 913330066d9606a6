// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/errors.h"
#include "core/base/object_builder.h"
#include "core/base/parsers.h"
#include "core/base/units.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <charconv>

namespace tensorbench {
namespace {

template <typename Integer>
bool readsAs(std::string_view text, Integer& value)
{
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end();
}

/// Builds the value from RapidJSON's events, which name these methods.
class JsonBuilder : public rapidjson::BaseReaderHandler<> {
public:
    explicit JsonBuilder(const DocumentSource& source) : m_source(source) {}
    Json take() { return std::move(m_result); }

    // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): RapidJSON calls them through a template.
    bool Null() { return add(nullptr); }
    bool Bool(bool value) { return add(value); }
    bool String(const char* text, unsigned size, bool) { return add(std::string(text, size)); }
    bool StartArray() { return open(Json::array()); }
    bool StartObject() { return open(nullptr); }
    bool EndArray(unsigned) { return close(std::move(m_open.back().array)); }
    bool EndObject(unsigned) { return close(m_open.back().object.finish()); }

    bool Key(const char* text, unsigned size, bool)
    {
        m_open.back().key.assign(text, size);
        return true;
    }

    bool RawNumber(const char* start, unsigned size, bool)
    {
        const std::string_view text(start, size);
        if (m_mappings > 0 && m_mappings <= m_source.textDepth)
            return add(text);
        if (std::uint64_t value = 0; readsAs(text, value))
            return add(value);
        if (std::int64_t value = 0; readsAs(text, value))
            return add(value);
        const auto number = parseNumber(text);
        return number && add(*number);
    }
    // NOLINTEND(bugprone-derived-method-shadowing-base-method)

private:
    struct Container {
        Json array; ///< Null for an object.
        ObjectBuilder object{};
        std::string key{};
    };

    bool add(Json value)
    {
        if (++m_values > m_source.mostValues)
            badInput("{} passes the limit of {} JSON values. Check that it is the right file.",
                     m_source.origin, m_source.mostValues);
        if (m_open.empty())
            m_result = std::move(value);
        else if (m_open.back().array.is_array())
            m_open.back().array.push_back(std::move(value));
        else
            m_open.back().object.set(std::move(m_open.back().key), std::move(value));
        return true;
    }

    bool open(Json array)
    {
        m_mappings += array.is_null() ? 1 : 0;
        m_open.push_back({std::move(array)});
        m_source.checkDepth(m_open.size());
        return true;
    }

    bool close(Json container)
    {
        m_mappings -= container.is_object() ? 1 : 0;
        m_open.pop_back();
        return add(std::move(container));
    }

    const DocumentSource& m_source;
    std::vector<Container> m_open;
    std::size_t m_mappings = 0;
    std::size_t m_values = 0;
    Json m_result;
};

} // namespace

Json parseJsonSource(const DocumentSource& source)
{
    using namespace rapidjson;
    // Numbers arrive as text, because RapidJSON's own conversion is not exact.
    constexpr unsigned flags = kParseInsituFlag | kParseCommentsFlag | kParseTrailingCommasFlag |
                               kParseNanAndInfFlag | kParseNumbersAsStringsFlag;
    // RapidJSON needs a line end after a last comment.
    std::string buffer = fmt::format("{}\n", source.text);
    InsituStringStream stream(buffer.data());
    JsonBuilder builder(source);
    const ParseResult result = Reader().Parse<flags>(stream, builder);
    if (result.Code() == kParseErrorTermination)
        source.refuse("JSON", result.Offset(), "The number is out of range.");
    if (result.IsError())
        source.refuse("JSON", result.Offset(), GetParseError_En(result.Code()));
    if (stream.Tell() < buffer.size())
        source.refuse("JSON", stream.Tell(), "There is a zero byte.");
    return builder.take();
}

} // namespace tensorbench
