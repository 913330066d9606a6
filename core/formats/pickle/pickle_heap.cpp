// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/pickle/pickle_heap.h"

#include "core/formats/bytes.h"

#include <boost/multiprecision/cpp_int.hpp>

#include <algorithm>

namespace tensorbench::pickle {

namespace {

constexpr std::size_t blockBytes = std::size_t{256} << 10;
constexpr std::size_t maxNodes = 20'000'000;
constexpr std::size_t maxSharedLists = std::size_t{1} << 18;

bool isNegativeByte(char byte)
{
    return (static_cast<unsigned char>(byte) & 0x80U) != 0;
}

std::optional<std::int64_t> toInt64(std::string_view bytes)
{
    if (bytes.size() > sizeof(std::int64_t))
        return std::nullopt;
    if (bytes.empty())
        return 0;
    std::int64_t number = isNegativeByte(bytes.back()) ? -1 : 0;
    std::memcpy(&number, bytes.data(), bytes.size());
    return number;
}

std::string_view withoutSignExtension(std::string_view bytes)
{
    while (bytes.size() > 1 && bytes.back() == (isNegativeByte(bytes[bytes.size() - 2]) ? '\xff' : '\0'))
        bytes.remove_suffix(1);
    return bytes;
}

} // namespace

Kind Value::kind() const
{
    if (isSmallInteger())
        return Kind::Integer;
    return m_bits == 0 ? Kind::None : node()->kind;
}

std::optional<std::int64_t> Value::largeInteger() const
{
    if (is(Kind::Bool))
        return static_cast<std::int64_t>(node()->size);
    return is(Kind::Integer) ? toInt64({node()->text, node()->size}) : std::nullopt;
}

std::string Value::integerBytes() const
{
    std::string bytes;
    if (const auto small = integer())
        appendLittleEndian(bytes, *small);
    else if (is(Kind::Integer))
        bytes.assign(node()->text, node()->size);
    return bytes;
}

std::string Value::integerText() const
{
    if (const auto small = integer())
        return std::to_string(*small);
    if (!is(Kind::Integer))
        return {};
    const std::string bytes = integerBytes();
    boost::multiprecision::cpp_int number;
    import_bits(number, bytes.rbegin(), bytes.rend(), 8);
    if (isNegativeByte(bytes.back()))
        number -= boost::multiprecision::cpp_int(1) << (8 * bytes.size());
    return number.str();
}

std::optional<double> Value::number() const
{
    if (is(Kind::Float))
        return node()->real;
    const auto whole = integer();
    return whole ? std::optional(static_cast<double>(*whole)) : std::nullopt;
}

std::string_view Value::text() const
{
    return is(Kind::String) || is(Kind::Bytes) ? std::string_view(node()->text, node()->size) : "";
}

std::span<const Value> Value::items() const
{
    switch (kind()) {
    case Kind::Tuple:
    case Kind::List:
    case Kind::Set:
    case Kind::Persistent:
        return {node()->values, node()->size};
    case Kind::Object:
        return node()->object->items.items();
    default:
        return {};
    }
}

std::span<const Value::Entry> Value::entries() const
{
    if (is(Kind::Dict))
        return {reinterpret_cast<const Entry*>(node()->values), node()->size / 2};
    return is(Kind::Object) ? node()->object->entries.entries() : std::span<const Entry>();
}

std::optional<Value> Value::find(std::string_view key) const
{
    for (const Entry& entry : entries()) {
        if (entry.key.is(Kind::String) && entry.key.text() == key)
            return entry.value;
    }
    return std::nullopt;
}

std::string_view Value::name() const
{
    const Value named = is(Kind::Object) ? node()->object->callable : *this;
    return named.is(Kind::Global) ? std::string_view(named.node()->text, named.node()->size) : "";
}

std::span<const Value> Value::arguments() const
{
    return is(Kind::Object) ? node()->object->arguments.items() : std::span<const Value>();
}

Value Value::state() const
{
    return is(Kind::Object) ? node()->object->state : Value();
}

std::optional<Value> Value::attribute(std::string_view key) const
{
    const Value attributes = state();
    if (!attributes.is(Kind::Tuple))
        return attributes.find(key);
    if (attributes.items().size() != 2)
        return std::nullopt;
    const auto slot = attributes.items()[1].find(key);
    return slot ? slot : attributes.items()[0].find(key);
}

void* Heap::allocateBytes(std::size_t size)
{
    size = (size + alignof(Node) - 1) / alignof(Node) * alignof(Node);
    if (size > m_free.size()) {
        const bool ownBlock = size > blockBytes / 8;
        const std::size_t reserved = ownBlock ? size : blockBytes;
        m_reservedBytes += reserved;
        if (m_reservedBytes > maxMemoryBytes)
            throw Malformed("its values pass the limit of 1 GiB of memory");
        std::byte* block = m_blocks.emplace_back(std::make_unique_for_overwrite<std::byte[]>(reserved)).get();
        if (ownBlock)
            return block;
        m_free = {block, reserved};
    }
    void* start = m_free.data();
    m_free = m_free.subspan(size);
    return start;
}

Node& Heap::newNode(Kind kind, std::uint64_t size)
{
    if (++m_nodeCount > maxNodes)
        throw Malformed("it passes the limit of 20 million values");
    return *new (allocate<Node>(1)) Node{kind, 0, size, {nullptr}};
}

Value Heap::handle(Node& node)
{
    Value value;
    value.m_bits = std::bit_cast<std::uintptr_t>(&node);
    return value;
}

Value Heap::integer(std::string_view bytes)
{
    constexpr std::int64_t smallLimit = std::int64_t{1} << 62;
    bytes = withoutSignExtension(bytes);
    const auto number = toInt64(bytes);
    if (number && *number >= -smallLimit && *number < smallLimit)
        return smallInteger(*number);
    return copiedText(Kind::Integer, bytes);
}

Value Heap::boolean(bool truth)
{
    return handle(newNode(Kind::Bool, truth ? 1 : 0));
}

Value Heap::real(double number)
{
    Node& node = newNode(Kind::Float, 0);
    node.real = number;
    return handle(node);
}

Value Heap::borrowedText(Kind kind, std::string_view text)
{
    Node& node = newNode(kind, text.size());
    node.text = text.data();
    return handle(node);
}

Value Heap::copiedText(Kind kind, std::string_view text)
{
    char* copy = allocate<char>(text.size());
    std::ranges::copy(text, copy);
    return borrowedText(kind, {copy, text.size()});
}

Value Heap::global(std::string_view module, std::string_view name)
{
    if (module == "__builtin__")
        module = "builtins";
    else if (module == "copy_reg")
        module = "copyreg";
    const std::size_t length = module.size() + 1 + name.size();
    char* text = allocate<char>(length);
    *std::ranges::copy(module, text).out = '.';
    std::ranges::copy(name, text + module.size() + 1);
    return borrowedText(Kind::Global, {text, length});
}

Value Heap::container(Kind kind, std::span<const Value> values)
{
    Node& node = newNode(kind, 0);
    append(node, values);
    return handle(node);
}

Value Heap::recast(Kind kind, Value source)
{
    // The capacity is 0, so the first append copies the shared values.
    Node& node = newNode(kind, source.node()->size);
    node.values = source.node()->values;
    return handle(node);
}

Value Heap::object(Value callable, Value arguments)
{
    Node& node = newNode(Kind::Object, 0);
    node.object = new (allocate<ObjectParts>(1)) ObjectParts{callable, arguments, {}, {}, {}};
    return handle(node);
}

void Heap::append(Node& node, std::span<const Value> values)
{
    if (node.kind == Kind::Dict && values.size() % 2 != 0)
        throw Malformed("a dict has a key without a value");
    const std::size_t size = node.size + values.size();
    if (size > node.capacity) {
        const std::size_t capacity = std::max<std::size_t>(size, 2 * node.size);
        auto* grown = allocate<Value>(capacity);
        std::uninitialized_copy_n(node.values, node.size, grown);
        node.values = grown;
        node.capacity = static_cast<std::uint32_t>(capacity);
    }
    std::uninitialized_copy(values.begin(), values.end(), node.values + node.size);
    node.size = size;
}

/// A memory snapshot repeats a few stacks in a million lists of the same frames, so equal lists share
/// storage.
void Heap::fillListOfDicts(Node& list, std::span<const Value> dicts)
{
    const auto bytesAt = [&](const Value* values) {
        return std::string_view(reinterpret_cast<const char*>(values), dicts.size_bytes());
    };
    if (const auto equal = m_listsOfDicts.find(bytesAt(dicts.data())); equal != m_listsOfDicts.end()) {
        list.values = equal->second;
        list.size = dicts.size();
    } else {
        append(list, dicts);
        if (m_listsOfDicts.size() < maxSharedLists)
            m_listsOfDicts.emplace(bytesAt(list.values), list.values);
    }
    // The next append copies the values.
    list.capacity = 0;
}

void Heap::extend(Value target, Kind kind, std::span<const Value> values)
{
    if (target.is(Kind::Object)) {
        ObjectParts& parts = *target.node()->object;
        Value& contents = kind == Kind::Dict ? parts.entries : parts.items;
        if (contents.is(Kind::None))
            contents = container(kind, {});
        append(*contents.node(), values);
    } else if (target.is(Kind::List) && kind == Kind::List && target.node()->size == 0 && !values.empty() &&
               values.front().is(Kind::Dict)) {
        fillListOfDicts(*target.node(), values);
    } else if (target.is(kind)) {
        append(*target.node(), values);
    } else {
        throw Malformed("it adds items to a value that cannot hold them");
    }
}

void Heap::setState(Value target, Value state)
{
    // Attributes of plain containers, such as a state dict's _metadata, are dropped.
    if (target.is(Kind::Object))
        target.node()->object->state = state;
}

} // namespace tensorbench::pickle
