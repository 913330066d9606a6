// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/bytes.h"
#include "core/formats/pickle/pickle_opcodes.h"

#include <utility>

namespace tensorbench::pickle {

/// The base of classes that write a pickle of protocol 2.
class Writer {
protected:
    using Opcode = pickle::Opcode;

    Writer() : m_out{static_cast<char>(Opcode::Proto), '\2'} {}

    void emit(Opcode opcode) { m_out += static_cast<char>(opcode); }
    void writeString(std::string_view text)
    {
        emit(Opcode::BinUnicode);
        appendLittleEndian(m_out, static_cast<std::uint32_t>(text.size()));
        m_out += text;
    }
    template <typename Integer>
    void writeInteger(Integer number)
    {
        if (std::in_range<std::int32_t>(number)) {
            emit(Opcode::BinInt);
            appendLittleEndian(m_out, static_cast<std::int32_t>(number));
            return;
        }
        emit(Opcode::Long1);
        m_out += static_cast<char>(sizeof number + 1);
        appendLittleEndian(m_out, number);
        m_out += std::cmp_less(number, 0) ? '\xff' : '\0';
    }
    std::string finish()
    {
        emit(Opcode::Stop);
        return std::move(m_out);
    }

    std::string m_out;
};

} // namespace tensorbench::pickle
