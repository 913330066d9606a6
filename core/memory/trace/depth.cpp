// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/trace/depth.h"

#include "core/memory/trace/description.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <map>
#include <tuple>

namespace tensorbench::memory {
namespace {

/// A name with its layer's number taken out.
struct Pattern {
    std::string text;
    bool isInStack = false;

    auto operator<=>(const Pattern&) const = default;
};

/// A layer's number in terms that hold at any depth.
struct LayerStep {
    enum Kind : std::uint8_t { None, First, Last, FromPrevious } kind = None;
    std::int64_t distance = 0;

    bool operator==(const LayerStep&) const = default;
};

/// Blocks that are alike but for their layer. A stage is one phase of one step.
struct BlockKind {
    std::int64_t bytes = 0;
    std::size_t label = 0, place = 0;
    int madeInStage = 0, freedInStage = -1;

    auto operator<=>(const BlockKind&) const = default;
};

/// A part of a trace that names no layer or block by its number. A release names its block by its kind, and
/// by its rank among the living blocks of that kind.
struct Token {
    enum Type : std::uint8_t { Enter, Allocate, Free, Parameter } type = Enter;
    std::size_t subject = 0; ///< A pattern, or for a block its kind.
    std::int64_t value = 0;  ///< A phase, a rank or a parameter's bytes.
    LayerStep layer{};

    bool operator==(const Token&) const = default;
};

/// Gives equal values one number.
template <typename T>
class Numbering {
public:
    std::size_t numberOf(const T& value)
    {
        const auto [entry, isNew] = m_numbers.try_emplace(value, m_values.size());
        if (isNew)
            m_values.push_back(&entry->first);
        return entry->second;
    }
    const T& operator[](std::size_t number) const { return *m_values[number]; }
    std::size_t size() const { return m_values.size(); }

private:
    std::map<T, std::size_t> m_numbers;
    std::vector<const T*> m_values;
};

/// Tokens whose ranks count from the oldest block, with what is needed to count from the newest instead.
struct Encoding {
    std::vector<Token> tokens;
    std::vector<std::int64_t> ranksFromNewest;
    std::map<std::size_t, std::array<std::int64_t, 2>>
        largestRanks; ///< By kind: from the oldest, the newest.
};

class TraceCodec {
public:
    explicit TraceCodec(const std::string& stack) : m_prefix(stack + ".") {}

    Encoding encode(const Trace& trace, std::int64_t depth)
    {
        start(depth);
        const std::vector<std::size_t> kinds = kindsOf(trace);
        std::map<std::size_t, std::vector<std::size_t>> alive;
        Encoding result;
        const auto enter = [&](std::size_t span) {
            const auto [pattern, layer] = parse(trace.spans[span].layer);
            result.tokens.push_back(
                {Token::Enter, pattern, static_cast<std::int64_t>(trace.spans[span].phase), stepTo(layer)});
        };
        walk(trace, enter, [&](std::size_t, std::size_t event, std::size_t block) {
            std::vector<std::size_t>& alike = alive[kinds[block]];
            if (trace.events[event] > 0) {
                alike.push_back(block);
                result.tokens.push_back(
                    {Token::Allocate, kinds[block], 0, stepTo(parse(trace.labelOf(block)).second)});
                return;
            }
            const std::int64_t rank = std::ranges::find(alike, block) - alike.begin();
            alike.erase(alike.begin() + rank);
            result.tokens.push_back({Token::Free, kinds[block], rank});
            result.ranksFromNewest.push_back(std::ssize(alike) - rank);
            auto& largest = result.largestRanks[kinds[block]];
            largest = {std::max(largest[0], rank), std::max(largest[1], std::ssize(alike) - rank)};
        });
        for (const auto& [name, bytes] : trace.parameterBytes) {
            const auto [pattern, layer] = parse(name);
            result.tokens.push_back({Token::Parameter, pattern, bytes, stepTo(layer)});
        }
        return result;
    }

    /// Counts each kind from the end at which its ranks stay small, and so do not grow with the depth.
    void chooseEnds(Encoding& shallow, Encoding& deeper)
    {
        m_countsFromNewest.assign(m_kinds.size(), false);
        for (const auto& [kind, largest] : deeper.largestRanks) {
            const auto& before = shallow.largestRanks[kind];
            m_countsFromNewest[kind] = std::pair(largest[1] != before[1], largest[1]) <=
                                       std::pair(largest[0] != before[0], largest[0]);
        }
        for (Encoding* encoding : {&shallow, &deeper}) {
            auto fromNewest = encoding->ranksFromNewest.begin();
            for (Token& token : encoding->tokens) {
                if (token.type == Token::Free)
                    token.value =
                        std::array{token.value, *fromNewest++}[m_countsFromNewest[token.subject] ? 1 : 0];
            }
        }
    }

    std::optional<Trace> decode(const std::vector<Token>& tokens, const Trace& original, std::int64_t depth)
    {
        start(depth);
        TraceWriter writer(original);
        std::vector<std::pair<std::string, std::int64_t>> parameterBytes;
        std::vector<std::deque<std::int64_t>> alive(m_kinds.size());
        for (const Token& token : tokens) {
            if (token.type == Token::Enter) {
                writer.enter({0, static_cast<Phase>(token.value), nameOf(token.subject, token.layer)});
            } else if (token.type == Token::Parameter) {
                parameterBytes.emplace_back(nameOf(token.subject, token.layer), token.value);
            } else if (const BlockKind& kind = m_kinds[token.subject]; token.type == Token::Allocate) {
                alive[token.subject].push_back(writer.allocate(kind.bytes, nameOf(kind.label, token.layer)));
            } else {
                std::deque<std::int64_t>& alike = alive[token.subject];
                if (token.value >= std::ssize(alike))
                    return std::nullopt;
                const auto block = m_countsFromNewest[token.subject] ? alike.end() - 1 - token.value
                                                                     : alike.begin() + token.value;
                writer.free(*block);
                alike.erase(block);
            }
        }
        for (std::size_t kind = 0; kind < alive.size(); ++kind) {
            if (!alive[kind].empty() && m_kinds[kind].freedInStage >= 0)
                return std::nullopt;
        }
        Trace trace = std::move(writer).finish();
        trace.parameterBytes = std::move(parameterBytes);
        return trace;
    }

    /// Descriptions have tokens of their own, so that they cannot change how the events are extended.
    std::vector<Token> encodeDescriptions(Descriptions descriptions, std::int64_t depth)
    {
        start(depth);
        std::vector<Token> tokens;
        for (Description& description : descriptions) {
            const auto [pattern, layer] = parse(std::exchange(description.module, {}));
            const std::size_t name = parse(std::exchange(description.name, {})).first;
            tokens.push_back(
                {Token::Allocate, m_described.numberOf({pattern, name, description}), 0, stepTo(layer)});
        }
        return tokens;
    }

    Descriptions decodeDescriptions(const std::vector<Token>& tokens, std::int64_t depth)
    {
        start(depth);
        Descriptions descriptions;
        for (const Token& token : tokens) {
            const auto& [pattern, name, rest] = m_described[token.subject];
            Description& description = descriptions.emplace_back(rest);
            description.module = nameOf(pattern, token.layer);
            description.name =
                nameOf(name, {m_patterns[name].isInStack ? LayerStep::FromPrevious : LayerStep::None});
        }
        return descriptions;
    }

private:
    void start(std::int64_t depth)
    {
        m_lastLayer = depth - 1;
        m_previousLayer = 0;
    }

    /// The pattern's number and the layer's, which is -1 outside the stack.
    std::pair<std::size_t, std::int64_t> parse(std::string_view name)
    {
        std::int64_t layer = -1;
        if (name.starts_with(m_prefix)) {
            const char* rest =
                std::from_chars(name.data() + m_prefix.size(), name.data() + name.size(), layer).ptr;
            if (layer >= 0)
                name.remove_prefix(static_cast<std::size_t>(rest - name.data()));
        }
        return {m_patterns.numberOf({std::string(name), layer >= 0}), layer};
    }

    LayerStep stepTo(std::int64_t layer)
    {
        if (layer < 0)
            return {};
        const std::int64_t distance = layer - std::exchange(m_previousLayer, layer);
        if (layer == 0 || layer == m_lastLayer)
            return {layer == 0 ? LayerStep::First : LayerStep::Last};
        return {LayerStep::FromPrevious, distance};
    }

    std::string nameOf(std::size_t pattern, const LayerStep& step)
    {
        if (step.kind == LayerStep::None)
            return m_patterns[pattern].text;
        if (step.kind == LayerStep::FromPrevious)
            m_previousLayer += step.distance;
        else
            m_previousLayer = step.kind == LayerStep::First ? 0 : m_lastLayer;
        return fmt::format("{}{}{}", m_prefix, m_previousLayer, m_patterns[pattern].text);
    }

    std::vector<std::size_t> kindsOf(const Trace& trace)
    {
        const auto phaseOf = [&](std::size_t span) {
            return trace.spans[span].phase == Phase::Recompute ? Phase::Backward : trace.spans[span].phase;
        };
        int stage = 0;
        std::size_t place = parse("").first;
        const auto enter = [&](std::size_t span) {
            stage += phaseOf(span) != phaseOf(span - 1) || phaseOf(span) == Phase::Build ? 1 : 0;
            place = parse(trace.spans[span].layer).first;
        };
        std::vector<BlockKind> blocks;
        walk(trace, enter, [&](std::size_t, std::size_t event, std::size_t block) {
            if (trace.events[event] > 0)
                blocks.push_back({trace.events[event], parse(trace.labelOf(block)).first, place, stage});
            else
                blocks[block].freedInStage = stage;
        });
        std::vector<std::size_t> kinds(blocks.size());
        std::ranges::transform(blocks, kinds.begin(),
                               [&](const BlockKind& kind) { return m_kinds.numberOf(kind); });
        return kinds;
    }

    std::string m_prefix;
    Numbering<Pattern> m_patterns;
    Numbering<BlockKind> m_kinds;
    /// The patterns of a module and a name, and the rest of a description.
    Numbering<std::tuple<std::size_t, std::size_t, Description>> m_described;
    std::vector<bool> m_countsFromNewest;
    std::int64_t m_lastLayer = 0, m_previousLayer = 0;
};

/// `shorter`, with each run that `longer` adds to it put in `times` times.
std::optional<std::vector<Token>> repeatInsertions(const std::vector<Token>& shorter,
                                                   const std::vector<Token>& longer, std::int64_t times)
{
    std::vector<Token> result;
    auto here = shorter.begin(), there = longer.begin();
    const auto matchFrom = [&](auto start) {
        return std::mismatch(here, shorter.end(), start, longer.end()).first - here;
    };
    while (true) {
        const auto common = matchFrom(there);
        result.insert(result.end(), here, here + common);
        here += common;
        there += common;
        const auto surplus = (longer.end() - there) - (shorter.end() - here);
        if (surplus <= 0)
            return here == shorter.end() ? std::optional(std::move(result)) : std::nullopt;
        // The run is the one after which the two agree for longest.
        std::ptrdiff_t length = surplus, longestMatch = 0;
        for (std::ptrdiff_t tried = 1; tried <= surplus; ++tried) {
            if (const auto match = matchFrom(there + tried); match > longestMatch)
                std::tie(length, longestMatch) = std::pair(tried, match);
        }
        for (std::int64_t copy = 0; copy < times; ++copy)
            result.insert(result.end(), there, there + length);
        there += length;
    }
}

/// Gives no descriptions unless each name comes out as its block's label in the whole trace.
Describer deepenedDescriber(const Trace& shallow, const Trace& deeper, const Trace& whole, std::int64_t depth,
                            const Repetition& model)
{
    return describerFrom([shallow = shallow.describer, deeper = deeper.describer, labels = whole.labels,
                          depth, model] {
        TraceCodec codec(model.stack);
        const auto before = codec.encodeDescriptions(recordedBy(shallow), depth);
        const auto after = codec.encodeDescriptions(recordedBy(deeper), depth + model.period);
        const auto tokens = repeatInsertions(before, after, (model.layers - depth) / model.period);
        Descriptions descriptions = tokens ? codec.decodeDescriptions(*tokens, model.layers) : Descriptions();
        const auto agrees = [](const Description& description, const std::string& label) {
            return description.name.empty() || label.empty() || description.name == label;
        };
        if (!std::ranges::equal(descriptions, *labels, agrees))
            descriptions.clear();
        return descriptions;
    });
}

} // namespace

std::optional<Trace> deepen(const Trace& shallow, const Trace& deeper, std::int64_t depth,
                            const Repetition& model)
{
    const std::int64_t periods = (model.layers - depth) / model.period;
    TraceCodec codec(model.stack);
    Encoding before = codec.encode(shallow, depth), after = codec.encode(deeper, depth + model.period);
    codec.chooseEnds(before, after);
    const auto tokens = repeatInsertions(before.tokens, after.tokens, periods);
    std::optional<Trace> trace = tokens ? codec.decode(*tokens, shallow, model.layers) : std::nullopt;
    if (trace) {
        trace->describer = deepenedDescriber(shallow, deeper, *trace, depth, model);
        trace->work = extrapolate(shallow.work, deeper.work, static_cast<double>(periods));
        trace->preallocatedBytes += (deeper.preallocatedBytes - shallow.preallocatedBytes) * periods;
        requireCountable(trace->turnover());
    }
    return trace;
}

} // namespace tensorbench::memory
