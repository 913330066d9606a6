// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/pickle/pickle.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/formats/bytes.h"
#include "core/formats/pickle/pickle_heap.h"
#include "core/formats/pickle/pickle_opcodes.h"

#include <array>

namespace tensorbench::pickle {

namespace {

/// Bounds the stack, its marks and the memo.
constexpr std::size_t maxPendingValues = std::size_t{1} << 24;
constexpr int highestProtocol = 5;

class EndOfInput : public std::exception {};

/// Python's unpickler, except that it never imports or calls anything.
class Machine {
public:
    Machine(std::string_view input, Heap& heap)
        : m_rest(input), m_heap(heap), m_persistentValues(heap.container(Kind::List, {}))
    {
    }

    Value run()
    {
        while (true) {
            pushRecalledValues();
            const auto opcode = read<Opcode>();
            if (opcode == Opcode::Stop)
                return pop();
            if (const auto atom = readAtom(opcode))
                push(*atom);
            else
                buildContainer(opcode);
        }
    }
    Value persistentValues() const { return m_persistentValues; }
    std::size_t bytesLeft() const { return m_rest.size(); }

private:
    std::string_view take(std::uint64_t count)
    {
        if (count > m_rest.size())
            throw EndOfInput();
        const std::string_view taken = m_rest.substr(0, count);
        m_rest.remove_prefix(count);
        return taken;
    }
    template <typename T>
    T read()
    {
        return loadUnaligned<T>(take(sizeof(T)));
    }
    template <typename Length>
    std::string_view readCounted()
    {
        return take(read<Length>());
    }
    std::string_view readLine()
    {
        const std::string_view line = take(m_rest.find('\n'));
        take(1);
        return line;
    }
    Value readDecimal(std::string_view line) { return m_heap.integer(decimalToBytes(line)); }
    std::uint64_t readMemoLine() { return readDecimal(readLine()).integer().value_or(-1); }
    Value readGlobal()
    {
        const std::string_view module = readLine();
        return m_heap.global(module, readLine());
    }
    Value persistent(Value id)
    {
        const Value value = m_heap.container(Kind::Persistent, std::array{id});
        m_heap.extend(m_persistentValues, Kind::List, std::array{value});
        return value;
    }
    Value extension(std::uint32_t code) { return m_heap.global("copyreg", fmt::format("extension{}", code)); }

    static void requireRoom(std::size_t position)
    {
        if (position >= maxPendingValues)
            throw Malformed("it passes the limit of 16 million values on the stack or in the memo");
    }
    void push(Value value)
    {
        requireRoom(m_stack.size());
        m_stack.push_back(value);
    }
    /// The stack index of the last `count` values, which must lie above the innermost mark.
    std::size_t last(std::size_t count) const
    {
        if (m_stack.size() < count + (m_marks.empty() ? 0 : m_marks.back()))
            throw Malformed("an instruction lacks its operands");
        return m_stack.size() - count;
    }
    Value top() const { return m_stack[last(1)]; }
    Value pop()
    {
        const Value value = top();
        m_stack.pop_back();
        return value;
    }
    std::size_t popMark()
    {
        if (m_marks.empty())
            throw Malformed("an instruction lacks its mark");
        const std::size_t mark = m_marks.back();
        m_marks.pop_back();
        return mark;
    }
    Value collect(Kind kind, std::size_t first)
    {
        const Value container = m_heap.container(kind, std::span(m_stack).subspan(first));
        m_stack.resize(first);
        return container;
    }
    /// Moves the values from `first` on into the container below them.
    void moveInto(Kind kind, std::size_t first)
    {
        last(m_stack.size() - first + 1);
        m_heap.extend(m_stack[first - 1], kind, std::span(m_stack).subspan(first));
        m_stack.resize(first);
    }
    void remember(std::uint64_t index)
    {
        requireRoom(index);
        if (index == m_memo.size()) {
            m_memo.push_back(top());
            return;
        }
        m_memo.resize(std::max<std::size_t>(m_memo.size(), index + 1));
        m_memo[index] = top();
    }
    Value recall(std::uint64_t index) const
    {
        if (index >= m_memo.size())
            throw Malformed("it refers to a value that it has not given");
        return m_memo[index];
    }
    /// Nine in ten instructions of a memory snapshot recall a frame or a key, so they get a loop of their
    /// own.
    void pushRecalledValues()
    {
        constexpr std::size_t longest = 1 + sizeof(std::uint32_t);
        std::string_view rest = m_rest;
        while (rest.size() >= longest && m_stack.size() < maxPendingValues) {
            const auto opcode = static_cast<Opcode>(rest[0]);
            const bool isShort = opcode == Opcode::BinGet;
            const std::uint32_t index =
                loadUnaligned<std::uint32_t>(rest.substr(1, 4)) & (isShort ? 0xFFU : ~0U);
            if ((!isShort && opcode != Opcode::LongBinGet) || index >= m_memo.size())
                break;
            m_stack.push_back(m_memo[index]);
            rest.remove_prefix(isShort ? 2 : longest);
        }
        m_rest = rest;
    }

    std::optional<Value> readAtom(Opcode opcode);
    std::optional<Value> readRareAtom(Opcode opcode);
    // Each of these passes the opcodes that it does not handle to the next.
    void buildContainer(Opcode opcode);
    void buildObject(Opcode opcode);
    void manageStack(Opcode opcode);

    std::string_view m_rest;
    Heap& m_heap;
    Value m_persistentValues;
    std::vector<Value> m_stack;
    std::vector<std::uint32_t> m_marks;
    std::vector<Value> m_memo;
};

inline std::optional<Value> Machine::readAtom(Opcode opcode)
{
    switch (opcode) {
    case Opcode::BinGet:
        return recall(read<std::uint8_t>());
    case Opcode::LongBinGet:
        return recall(read<std::uint32_t>());
    case Opcode::BinInt1:
        return Heap::smallInteger(read<std::uint8_t>());
    case Opcode::BinInt2:
        return Heap::smallInteger(read<std::uint16_t>());
    case Opcode::BinInt:
        return Heap::smallInteger(read<std::int32_t>());
    case Opcode::ShortBinUnicode:
    case Opcode::ShortBinString:
        return m_heap.borrowedText(Kind::String, readCounted<std::uint8_t>());
    case Opcode::BinUnicode:
    case Opcode::BinString:
        return m_heap.borrowedText(Kind::String, readCounted<std::uint32_t>());
    case Opcode::None:
        return Value();
    case Opcode::NewTrue:
    case Opcode::NewFalse:
        return m_heap.boolean(opcode == Opcode::NewTrue);
    default:
        return readRareAtom(opcode);
    }
}

std::optional<Value> Machine::readRareAtom(Opcode opcode)
{
    switch (opcode) {
    case Opcode::Long1:
        return m_heap.integer(readCounted<std::uint8_t>());
    case Opcode::Long4:
        return m_heap.integer(readCounted<std::uint32_t>());
    case Opcode::BinFloat:
        return m_heap.real(std::bit_cast<double>(__builtin_bswap64(read<std::uint64_t>())));
    case Opcode::BinUnicode8:
        return m_heap.borrowedText(Kind::String, readCounted<std::uint64_t>());
    case Opcode::ShortBinBytes:
        return m_heap.borrowedText(Kind::Bytes, readCounted<std::uint8_t>());
    case Opcode::BinBytes:
        return m_heap.borrowedText(Kind::Bytes, readCounted<std::uint32_t>());
    case Opcode::BinBytes8:
    case Opcode::ByteArray8:
        return m_heap.borrowedText(Kind::Bytes, readCounted<std::uint64_t>());
    case Opcode::Int:
    case Opcode::Long: {
        const std::string_view line = readLine();
        return line == "00" || line == "01" ? m_heap.boolean(line == "01") : readDecimal(line);
    }
    case Opcode::Float:
        return m_heap.real(parseFloatLine(readLine()));
    case Opcode::String:
        return m_heap.copiedText(Kind::String, unquoteString(readLine()));
    case Opcode::Unicode:
        return m_heap.copiedText(Kind::String, unescapeUnicode(readLine()));
    case Opcode::Get:
        return recall(readMemoLine());
    case Opcode::Global:
        return readGlobal();
    case Opcode::Ext1:
        return extension(read<std::uint8_t>());
    case Opcode::Ext2:
        return extension(read<std::uint16_t>());
    case Opcode::Ext4:
        return extension(read<std::uint32_t>());
    case Opcode::PersId:
        return persistent(m_heap.borrowedText(Kind::String, readLine()));
    default:
        return std::nullopt;
    }
}

void Machine::buildContainer(Opcode opcode)
{
    switch (opcode) {
    case Opcode::EmptyTuple:
        return push(collect(Kind::Tuple, last(0)));
    case Opcode::Tuple1:
    case Opcode::Tuple2:
    case Opcode::Tuple3:
        return push(
            collect(Kind::Tuple, last(static_cast<int>(opcode) - static_cast<int>(Opcode::Tuple1) + 1)));
    case Opcode::Tuple:
        return push(collect(Kind::Tuple, popMark()));
    case Opcode::EmptyList:
    case Opcode::List:
        return push(collect(Kind::List, opcode == Opcode::List ? popMark() : last(0)));
    case Opcode::EmptyDict:
    case Opcode::Dict:
        return push(collect(Kind::Dict, opcode == Opcode::Dict ? popMark() : last(0)));
    case Opcode::EmptySet:
    case Opcode::FrozenSet:
        return push(collect(Kind::Set, opcode == Opcode::FrozenSet ? popMark() : last(0)));
    case Opcode::Append:
    case Opcode::Appends:
        return moveInto(Kind::List, opcode == Opcode::Appends ? popMark() : last(1));
    case Opcode::SetItem:
    case Opcode::SetItems:
        return moveInto(Kind::Dict, opcode == Opcode::SetItems ? popMark() : last(2));
    case Opcode::AddItems:
        return moveInto(Kind::Set, popMark());
    default:
        return buildObject(opcode);
    }
}

void Machine::buildObject(Opcode opcode)
{
    switch (opcode) {
    case Opcode::StackGlobal: {
        const Value name = pop();
        return push(m_heap.global(pop().text(), name.text()));
    }
    case Opcode::NewObjEx:
        pop(); // Keyword arguments.
        [[fallthrough]];
    case Opcode::NewObj:
    case Opcode::Reduce: {
        const Value arguments = pop();
        return push(interpretCall(m_heap, pop(), arguments));
    }
    case Opcode::Inst: {
        const Value callable = readGlobal();
        return push(interpretCall(m_heap, callable, collect(Kind::Tuple, popMark())));
    }
    case Opcode::Obj: {
        const auto call = collect(Kind::Tuple, popMark()).items();
        if (call.empty())
            throw Malformed("an instance lacks its class");
        return push(interpretCall(m_heap, call[0], m_heap.container(Kind::Tuple, call.subspan(1))));
    }
    case Opcode::Build: {
        const Value state = pop();
        return Heap::setState(top(), state);
    }
    case Opcode::BinPersId:
        return push(persistent(pop()));
    default:
        return manageStack(opcode);
    }
}

void Machine::manageStack(Opcode opcode)
{
    switch (opcode) {
    case Opcode::Mark:
        requireRoom(m_marks.size());
        return m_marks.push_back(static_cast<std::uint32_t>(m_stack.size()));
    case Opcode::Memoize:
        return remember(m_memo.size());
    case Opcode::BinPut:
        return remember(read<std::uint8_t>());
    case Opcode::LongBinPut:
        return remember(read<std::uint32_t>());
    case Opcode::Put:
        return remember(readMemoLine());
    case Opcode::Pop:
        if (!m_marks.empty() && m_marks.back() == m_stack.size())
            popMark();
        else
            pop();
        return;
    case Opcode::PopMark:
        return m_stack.resize(popMark());
    case Opcode::Dup:
        return push(top());
    case Opcode::Proto:
        if (const int protocol = read<std::uint8_t>(); protocol > highestProtocol)
            throw Malformed(fmt::format("protocol {} is newer than {}", protocol, highestProtocol));
        return;
    case Opcode::Frame:
        read<std::uint64_t>();
        return;
    case Opcode::ReadOnlyBuffer:
        return;
    case Opcode::NextBuffer:
        throw Malformed("it refers to buffers that were kept outside the file");
    default:
        throw Malformed(fmt::format("0x{:02x} is not a pickle instruction", static_cast<unsigned>(opcode)));
    }
}

} // namespace

Document::Document(std::string_view input, const std::string& origin) : m_heap(std::make_unique<Heap>())
{
    Machine machine(input, *m_heap);
    std::string fault;
    try {
        m_root = machine.run();
        m_persistentValues = machine.persistentValues();
        m_bytesRead = input.size() - machine.bytesLeft();
        return;
    } catch (const EndOfInput&) {
        fault = input.starts_with('\x80')
                    ? "is truncated: the pickle ends early, as after an unfinished download or save. Get the "
                      "file again."
                    : "is not a pickle, or is truncated. Check that it is the right file, and whole.";
    } catch (const Malformed& error) {
        fault = fmt::format("cannot be read as a pickle: at byte {}, {}. Check that it is the right file, or "
                            "save it again.",
                            input.size() - machine.bytesLeft(), error.what());
    }
    badInput("{} {}", origin, isMemorySnapshot(input) ? fault : describeWrongFile(input).value_or(fault));
}

Document::Document(Document&&) noexcept = default;
Document& Document::operator=(Document&&) noexcept = default;
Document::~Document() = default;

} // namespace tensorbench::pickle
