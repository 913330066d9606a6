// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/bytes.h"
#include "core/formats/pickle/pickle_heap.h"
#include "core/formats/pickle/pickle_numpy.h"

#include <array>

namespace tensorbench::pickle {

namespace {

using Arguments = std::span<const Value>;

bool isSequence(Value value)
{
    return value.is(Kind::List) || value.is(Kind::Tuple) || value.is(Kind::Set);
}

std::optional<Value> sequenceFrom(Heap& heap, Kind kind, Arguments arguments)
{
    if (arguments.empty())
        return heap.container(kind, {});
    return isSequence(arguments[0]) ? std::optional(heap.recast(kind, arguments[0])) : std::nullopt;
}

std::optional<Value> dictFrom(Heap& heap, Arguments arguments)
{
    if (!arguments.empty() && arguments[0].is(Kind::Dict))
        return heap.recast(Kind::Dict, arguments[0]);
    const Value dict = heap.container(Kind::Dict, {});
    // Python 2 gave an OrderedDict its pairs as a list.
    for (const Value pair : arguments.empty() ? Arguments() : arguments[0].items()) {
        if (pair.items().size() != 2)
            return std::nullopt;
        heap.extend(dict, Kind::Dict, pair.items());
    }
    return dict;
}

/// Protocols 0 to 2 store bytes as a Latin-1 string that is passed to _codecs.encode.
std::optional<Value> bytesFrom(Heap& heap, Arguments arguments)
{
    if (arguments.empty())
        return heap.borrowedText(Kind::Bytes, "");
    if (arguments[0].is(Kind::Bytes))
        return arguments[0];
    if (arguments.size() != 2 || (arguments[1].text() != "latin1" && arguments[1].text() != "latin-1"))
        return std::nullopt;
    const std::string_view text = arguments[0].text();
    std::string bytes;
    bytes.reserve(text.size());
    for (std::size_t i = 0; i < text.size(); ++i) {
        unsigned byte = static_cast<unsigned char>(text[i]);
        if (byte >= 0x80 && i + 1 < text.size())
            byte = (byte << 6) | (static_cast<unsigned char>(text[++i]) & 0x3FU);
        bytes += static_cast<char>(byte);
    }
    return heap.copiedText(Kind::Bytes, bytes);
}

std::optional<Value> numpyScalarFrom(Heap& heap, Arguments arguments)
{
    const auto type = arguments.size() == 2 ? NumpyType::of(arguments[0]) : std::nullopt;
    if (!type || arguments[1].text().size() != type->size)
        return std::nullopt;
    const NumpyType::Element element = type->read(arguments[1].text());
    if (const auto* truth = std::get_if<bool>(&element))
        return heap.boolean(*truth);
    if (const auto* real = std::get_if<double>(&element))
        return heap.real(*real);
    if (const auto* text = std::get_if<std::string>(&element))
        return heap.copiedText(Kind::String, *text);
    std::string bytes;
    if (const auto* withSign = std::get_if<std::int64_t>(&element)) {
        appendLittleEndian(bytes, *withSign);
    } else {
        appendLittleEndian(bytes, std::get<std::uint64_t>(element));
        bytes += '\0';
    }
    return heap.integer(bytes);
}

/// Protocols 0 and 1 create an instance with copyreg._reconstructor(class, built-in base, base's value).
std::optional<Value> reconstructedFrom(Heap& heap, Arguments arguments)
{
    if (arguments.size() != 3)
        return std::nullopt;
    const Value base = arguments[2];
    const bool isContents = base.is(Kind::Dict) || base.is(Kind::List);
    const bool isArgument = !isContents && !base.is(Kind::None);
    const Value object =
        heap.object(arguments[0], heap.container(Kind::Tuple, arguments.last(isArgument ? 1 : 0)));
    if (base.is(Kind::List))
        heap.extend(object, Kind::List, base.items());
    for (const auto& [key, value] : base.is(Kind::Dict) ? base.entries() : std::span<const Value::Entry>())
        heap.extend(object, Kind::Dict, std::array{key, value});
    return object;
}

std::optional<Value> plainValueFrom(Heap& heap, std::string_view name, Arguments arguments)
{
    if (name == "builtins.set" || name == "builtins.frozenset")
        return sequenceFrom(heap, Kind::Set, arguments);
    if (name == "builtins.list")
        return sequenceFrom(heap, Kind::List, arguments);
    if (name == "builtins.tuple")
        return sequenceFrom(heap, Kind::Tuple, arguments);
    if (name == "builtins.dict" || name == "collections.OrderedDict" || name == "collections.Counter")
        return dictFrom(heap, arguments);
    if (name == "collections.defaultdict")
        return heap.container(Kind::Dict, {});
    if (name == "builtins.bytes" || name == "builtins.bytearray" || name == "_codecs.encode")
        return bytesFrom(heap, arguments);
    if (name == "copyreg._reconstructor")
        return reconstructedFrom(heap, arguments);
    if (name == "copyreg.__newobj__" && !arguments.empty())
        return heap.object(arguments[0], heap.container(Kind::Tuple, arguments.subspan(1)));
    if (isNumpyCore(name, "multiarray.scalar"))
        return numpyScalarFrom(heap, arguments);
    return std::nullopt;
}

} // namespace

Value interpretCall(Heap& heap, Value callable, Value arguments)
{
    if (!arguments.is(Kind::Tuple))
        throw Malformed("a call's arguments are not a tuple");
    if (callable.is(Kind::Global)) {
        if (const auto plain = plainValueFrom(heap, callable.name(), arguments.items()))
            return *plain;
    }
    return heap.object(callable, arguments);
}

} // namespace tensorbench::pickle
