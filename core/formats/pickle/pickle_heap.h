// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/pickle/pickle.h"

#include <stdexcept>
#include <unordered_map>
#include <vector>

// How a pickle's values are stored and made. Private to the pickle library.
namespace tensorbench::pickle {

/// A fault in the stream. Document adds the file and the position.
class Malformed : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct ObjectParts {
    Value callable;
    Value arguments;
    Value state;
    Value items;   ///< A List, or None.
    Value entries; ///< A Dict, or None.
};

struct Node {
    Kind kind;
    std::uint32_t capacity;
    std::uint64_t size; ///< The length of `values` or `text`, or a Bool's value.
    union {
        Value* values; ///< A Dict's keys and values alternate.
        const char* text;
        double real;
        ObjectParts* object;
    };
};

/// An arena for the values. It is freed as a whole, so cycles cannot leak and deep nesting needs no
/// recursion.
class Heap {
public:
    static Value smallInteger(std::int64_t number)
    {
        Value value;
        value.m_bits = (static_cast<std::uintptr_t>(number) << 1) | 1;
        return value;
    }
    /// From little-endian two's complement.
    Value integer(std::string_view bytes);
    Value boolean(bool truth);
    Value real(double number);
    /// A String, Bytes or Global that points to `text`.
    Value borrowedText(Kind kind, std::string_view text);
    Value copiedText(Kind kind, std::string_view text);
    Value global(std::string_view module, std::string_view name);
    Value container(Kind kind, std::span<const Value> values);
    /// A container of another kind that shares the source's contents until it grows.
    Value recast(Kind kind, Value source);
    Value object(Value callable, Value arguments);

    /// Adds items (for `kind` List or Set) or keys and values (Dict) to such a container or to an Object.
    void extend(Value target, Kind kind, std::span<const Value> values);
    static void setState(Value target, Value state);

private:
    template <typename T>
    T* allocate(std::size_t count)
    {
        return static_cast<T*>(allocateBytes(count * sizeof(T)));
    }
    void* allocateBytes(std::size_t size);
    Node& newNode(Kind kind, std::uint64_t size);
    static Value handle(Node& node);
    void append(Node& node, std::span<const Value> values);
    void fillListOfDicts(Node& list, std::span<const Value> dicts);

    std::vector<std::unique_ptr<std::byte[]>> m_blocks;
    std::span<std::byte> m_free;
    std::size_t m_reservedBytes = 0;
    std::size_t m_nodeCount = 0;
    std::unordered_map<std::string_view, Value*> m_listsOfDicts; ///< By their bytes.
};

/// The plain value that a known call constructs, or else an Object that records the call.
Value interpretCall(Heap& heap, Value callable, Value arguments);

// Protocol 0 writes values as lines of text.
std::string decimalToBytes(std::string_view digits);
double parseFloatLine(std::string_view line);
std::string unquoteString(std::string_view line);
std::string unescapeUnicode(std::string_view line);

} // namespace tensorbench::pickle
