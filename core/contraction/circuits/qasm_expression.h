// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/circuits/qasm_tokens.h"

#include <span>
#include <unordered_map>
#include <vector>

namespace tensorbench::contraction {

/// The names in a gate's definition, with their positions.
using QasmNames = std::unordered_map<std::string_view, int>;

/// An angle, which may depend on the parameters of the gate that it is written in.
class QasmExpression {
public:
    QasmExpression(QasmTokens& tokens, const QasmNames& parameters);

    double value(std::span<const double> parameters) const;
    std::size_t size() const { return m_postfix.size(); }

private:
    class Reader;

    /// A number, a parameter, or a function of the values before it.
    struct Item {
        double number = 0;
        int parameter = -1;
        double (*unary)(double) = nullptr;
        double (*binary)(double, double) = nullptr;
    };

    std::vector<Item> m_postfix;
};

} // namespace tensorbench::contraction
