// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/circuits/qasm_expression.h"

#include "core/contraction/tree_limits.h"

#include <charconv>
#include <cmath>
#include <numbers>

namespace tensorbench::contraction {

class QasmExpression::Reader {
public:
    Reader(QasmTokens& tokens, const QasmNames& parameters, std::vector<Item>& postfix)
        : m_tokens(tokens), m_parameters(parameters), m_postfix(postfix)
    {
    }

    void sum()
    {
        for (product(); m_tokens.peek() == "+" || m_tokens.peek() == "-";) {
            const bool adds = m_tokens.take() == "+";
            product();
            m_postfix.push_back({.binary = adds ? +[](double a, double b) { return a + b; }
                                                : +[](double a, double b) { return a - b; }});
        }
    }

private:
    void product()
    {
        for (signedPower(); m_tokens.peek() == "*" || m_tokens.peek() == "/";) {
            const bool multiplies = m_tokens.take() == "*";
            signedPower();
            m_postfix.push_back({.binary = multiplies ? +[](double a, double b) { return a * b; }
                                                      : +[](double a, double b) { return a / b; }});
        }
    }

    /// -2^2 is -4, and 2^3^2 is 2^9.
    void signedPower()
    {
        if (++m_depth > limits::circuitDepth)
            m_tokens.fail("an angle passes the limit of {} levels of nesting.", limits::circuitDepth);
        if (m_tokens.takeIf("-")) {
            signedPower();
            m_postfix.push_back({.unary = [](double a) { return -a; }});
        } else if (m_tokens.takeIf("+")) {
            signedPower();
        } else if (atom(); m_tokens.takeIf("^")) {
            signedPower();
            m_postfix.push_back({.binary = [](double a, double b) { return std::pow(a, b); }});
        }
        --m_depth;
    }

    void atom()
    {
        static const std::unordered_map<std::string_view, double (*)(double)> functions{
            {"sin", [](double a) { return std::sin(a); }},   {"cos", [](double a) { return std::cos(a); }},
            {"tan", [](double a) { return std::tan(a); }},   {"exp", [](double a) { return std::exp(a); }},
            {"ln", [](double a) { return std::log(a); }},    {"sqrt", [](double a) { return std::sqrt(a); }},
            {"asin", [](double a) { return std::asin(a); }}, {"acos", [](double a) { return std::acos(a); }},
            {"atan", [](double a) { return std::atan(a); }}};
        const std::string_view token = m_tokens.peek();
        if (token == "(")
            return bracketed();
        if (const auto parameter = m_parameters.find(token); parameter != m_parameters.end()) {
            m_tokens.take();
            m_postfix.push_back({.parameter = parameter->second});
        } else if (const auto function = functions.find(token); function != functions.end()) {
            m_tokens.take();
            bracketed();
            m_postfix.push_back({.unary = function->second});
        } else {
            m_postfix.push_back({.number = m_tokens.takeIf("pi") ? std::numbers::pi : number()});
        }
    }

    void bracketed()
    {
        m_tokens.expect("(");
        sum();
        m_tokens.expect(")");
    }

    double number()
    {
        const std::string_view token = m_tokens.peek();
        double value = 0;
        const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value);
        if (m_tokens.seesName() || error != std::errc() || end != token.data() + token.size())
            m_tokens.unexpected("a number, pi or one of the gate's parameters");
        m_tokens.take();
        return value;
    }

    QasmTokens& m_tokens;
    const QasmNames& m_parameters;
    std::vector<Item>& m_postfix;
    int m_depth = 0;
};

QasmExpression::QasmExpression(QasmTokens& tokens, const QasmNames& parameters)
{
    Reader(tokens, parameters, m_postfix).sum();
}

double QasmExpression::value(std::span<const double> parameters) const
{
    std::vector<double> stack;
    for (const Item& item : m_postfix) {
        if (item.binary != nullptr) {
            const double right = stack.back();
            stack.pop_back();
            stack.back() = item.binary(stack.back(), right);
        } else if (item.unary != nullptr) {
            stack.back() = item.unary(stack.back());
        } else {
            stack.push_back(item.parameter < 0 ? item.number : parameters[item.parameter]);
        }
    }
    return stack.back();
}

} // namespace tensorbench::contraction
