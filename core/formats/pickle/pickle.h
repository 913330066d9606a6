// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Python pickles of protocols 0 to 5, read as data. Nothing that a pickle names is imported or called.
//
// A call that only constructs a plain value becomes that value: set, frozenset, bytes, bytearray, list,
// tuple, dict, OrderedDict, Counter, defaultdict, and NumPy's integer, float, bool and str scalars. Every
// other call is kept as an inert Object.
namespace tensorbench::pickle {

inline constexpr std::size_t maxMemoryBytes = std::size_t{1} << 30;

enum class Kind : std::uint8_t {
    None,
    Bool,
    Integer, ///< Of any size.
    Float,
    String,
    Bytes,
    Tuple,
    List,
    Set, ///< Also frozenset.
    Dict,
    Global,     ///< A class or function, by name.
    Object,     ///< A recorded call: its callable, arguments and state.
    Persistent, ///< A reference to data outside the pickle; items() holds its id.
};

struct Node;

/// A handle to a value of a Document, one word in size. Values may be shared and may contain themselves,
/// so a walk needs a limit on its depth and work. An accessor of another kind returns an empty result.
class Value {
public:
    Value() = default; ///< None

    Kind kind() const;
    bool is(Kind expected) const { return kind() == expected; }
    /// Equal for two references to one value.
    std::uintptr_t identity() const { return m_bits; }

    /// The value of a Bool, or of an Integer that fits in 64 bits.
    std::optional<std::int64_t> integer() const
    {
        return isSmallInteger() ? std::optional(static_cast<std::int64_t>(m_bits) >> 1) : largeInteger();
    }
    /// Any Integer in little-endian two's complement.
    std::string integerBytes() const;
    /// Any Integer in decimal, in time quadratic in its length.
    std::string integerText() const;
    /// The value of a Float, or integer() as a double.
    std::optional<double> number() const;
    /// The content of a String (UTF-8) or of Bytes.
    std::string_view text() const;

    /// The items of a Tuple, List or Set, or those appended to an Object.
    std::span<const Value> items() const;
    struct Entry;
    /// The entries of a Dict in order, or those assigned to an Object.
    std::span<const Entry> entries() const;
    /// The entry whose key is this string, by linear search.
    std::optional<Value> find(std::string_view key) const;

    /// "module.name" of a Global, or of an Object's class or function.
    std::string_view name() const;
    /// The arguments of an Object's call.
    std::span<const Value> arguments() const;
    /// The state that the BUILD opcode set on an Object.
    Value state() const;
    /// Looks in an Object's state, which is a dict or, for a class with slots, a pair of them.
    std::optional<Value> attribute(std::string_view key) const;

private:
    friend class Heap;

    bool isSmallInteger() const { return (m_bits & 1) != 0; }
    std::optional<std::int64_t> largeInteger() const;
    Node* node() const { return isSmallInteger() ? nullptr : std::bit_cast<Node*>(m_bits); }

    /// Zero is None, an odd number holds a 63-bit integer, and anything else points to a Node.
    std::uintptr_t m_bits = 0;
};

struct Value::Entry {
    Value key;
    Value value;
};

class Heap;

/// The values of one pickle. They point into the input, which must outlive them, as must the Document.
class Document {
public:
    /// Reads up to the first STOP. Throws BadInput, in which `origin` names the input.
    Document(std::string_view input, const std::string& origin);
    Document(Document&&) noexcept;
    Document& operator=(Document&&) noexcept;
    ~Document();

    Value root() const { return m_root; }
    /// Every Persistent value, in the order of the stream.
    std::span<const Value> persistentValues() const { return m_persistentValues.items(); }
    /// Where the next pickle of a stream starts.
    std::size_t bytesRead() const { return m_bytesRead; }

private:
    std::unique_ptr<Heap> m_heap;
    Value m_root;
    Value m_persistentValues;
    std::size_t m_bytesRead = 0;
};

} // namespace tensorbench::pickle
