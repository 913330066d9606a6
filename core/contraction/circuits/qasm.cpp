// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/circuits/qasm.h"

#include "core/base/text.h"
#include "core/contraction/circuits/qasm_expression.h"
#include "core/contraction/tree_limits.h"

#include <algorithm>
#include <cmath>
#include <deque>

namespace tensorbench::contraction {
namespace {

constexpr std::string_view exportAsVersion2 = "Export the circuit as OpenQASM 2, as qiskit.qasm2.dump does.";

struct GateDefinition;

struct GateCall {
    const GateDefinition* gate = nullptr;
    std::vector<QasmExpression> angles{};
    std::vector<int> qubits{}; ///< Positions among the qubits of the gate whose body this is in.
};

struct GateDefinition {
    std::string_view name;
    std::size_t angles = 0;
    std::size_t qubits = 0;
    const StandardGate* standard = nullptr;
    bool isOpaque = false;
    std::vector<GateCall> body{};
};

/// A register, or one bit of it.
struct BitRange {
    int first = 0;
    int count = 0;
    bool isQuantum = false;
    bool isWhole = true;

    int at(int position) const { return isWhole ? first + position : first; }
};

class QasmReader {
public:
    QasmReader(std::string_view text, const std::string& origin) : m_tokens(text, origin)
    {
        for (const StandardGate& gate : standardGates()) {
            m_library[gate.name] =
                &m_definitions.emplace_back(GateDefinition{gate.name, gate.angles, gate.qubits, &gate});
        }
        for (const char* name : {"U", "CX"})
            m_gates[name] = m_library.at(name);
    }

    Circuit read()
    {
        if (m_tokens.takeIf("OPENQASM")) {
            if (const std::string_view version = m_tokens.take(); version != "2.0" && version != "2")
                m_tokens.fail("OpenQASM {:.20} is not read. {}", version, exportAsVersion2);
            m_tokens.expect(";");
        }
        while (!m_tokens.peek().empty())
            readStatement();
        if (m_circuit.qubits == 0)
            m_tokens.fail("the circuit has no qubits. Declare them, as in qreg q[2];");
        return std::move(m_circuit);
    }

private:
    struct QubitState {
        bool isUsed = false;
        int measuredAtLine = 0;
    };

    void readStatement()
    {
        const std::string_view word = m_tokens.takeName("a statement");
        if (word == "gate")
            return readDefinition(false);
        if (word == "if")
            m_tokens.fail("a gate under a condition leaves the circuit without one amplitude. Remove the "
                          "'if', or use a controlled gate.");
        if (word == "opaque")
            readDefinition(true);
        else if (word == "include")
            readInclude();
        else if (word == "qreg" || word == "creg")
            readRegister(word == "qreg");
        else if (word == "measure")
            readMeasurement();
        else if (word == "reset")
            readReset();
        else if (word == "barrier")
            readOperands();
        else
            readApplication(word);
        m_tokens.expect(";");
    }

    void readInclude()
    {
        const std::string_view file = m_tokens.take();
        if (file == R"("stdgates.inc")")
            m_tokens.fail("stdgates.inc belongs to OpenQASM 3. {}", exportAsVersion2);
        if (file != R"("qelib1.inc")" && file != "'qelib1.inc'")
            m_tokens.fail(
                "only \"qelib1.inc\" can be included, not {:.100}. Paste that file's gates in here.", file);
        m_gates.insert(m_library.begin(), m_library.end());
    }

    void readRegister(bool isQuantum)
    {
        const std::string_view name = m_tokens.takeName("the register's name");
        m_tokens.expect("[");
        const std::int64_t count = m_tokens.takeInteger("the register's size");
        m_tokens.expect("]");
        int& total = isQuantum ? m_circuit.qubits : m_classicalBits;
        if (count > limits::circuitQubits - total)
            m_tokens.fail("the registers pass the limit of {} bits. Use a smaller circuit.",
                          limits::circuitQubits);
        if (!m_registers.emplace(name, BitRange{total, static_cast<int>(count), isQuantum}).second)
            m_tokens.fail("the register '{:.40}' is declared twice. Rename one.", name);
        total += static_cast<int>(count);
        m_qubits.resize(m_circuit.qubits);
    }

    BitRange readOperand(bool isQuantum = true)
    {
        const char* keyword = isQuantum ? "qreg" : "creg";
        const std::string_view name = m_tokens.takeName("a register");
        const auto found = m_registers.find(name);
        if (found == m_registers.end() || found->second.isQuantum != isQuantum)
            m_tokens.fail("there is no {} '{:.40}'. Declare it before this line.", keyword, name);
        const BitRange whole = found->second;
        if (!m_tokens.takeIf("["))
            return whole;
        const std::int64_t position = m_tokens.takeInteger("a position in the register");
        if (position >= whole.count)
            m_tokens.fail("there is no {0:.40}[{1}], as {0:.40} has {2} and counts from 0.", name, position,
                          whole.count);
        m_tokens.expect("]");
        return {whole.first + static_cast<int>(position), 1, isQuantum, false};
    }

    /// Calls `readItem` for each item of a list with commas, which may be empty.
    template <typename ReadItem>
    void readList(std::string_view end, const ReadItem& readItem)
    {
        while (m_tokens.peek() != end) {
            readItem();
            if (!m_tokens.takeIf(","))
                return;
        }
    }

    std::vector<BitRange> readOperands()
    {
        std::vector<BitRange> operands;
        readList(";", [&] { operands.push_back(readOperand()); });
        return operands;
    }

    void readMeasurement()
    {
        const BitRange qubits = readOperand();
        m_tokens.expect("->");
        if (readOperand(false).count != qubits.count)
            m_tokens.fail("the two sides of the measurement differ in size. Make them equal.");
        spend(qubits.count);
        for (int at = 0; at < qubits.count; ++at)
            m_qubits[qubits.at(at)].measuredAtLine = m_tokens.line();
    }

    /// A reset does nothing to a qubit that is still 0.
    void readReset()
    {
        const BitRange qubits = readOperand();
        spend(qubits.count);
        for (int at = 0; at < qubits.count; ++at) {
            if (m_qubits[qubits.at(at)].isUsed)
                m_tokens.fail("a reset in mid-circuit leaves the circuit without one amplitude. Use a new "
                              "qubit in its place.");
        }
    }

    QasmNames readNames(std::string_view end, std::string_view what)
    {
        QasmNames names;
        readList(end, [&] {
            const std::string_view name = m_tokens.takeName(what);
            if (!names.emplace(name, static_cast<int>(names.size())).second)
                m_tokens.fail("the gate has two arguments called '{:.40}'. Rename one.", name);
        });
        return names;
    }

    /// A file may define a gate of the library itself, since the older qelib1.inc lacks some.
    void readDefinition(bool isOpaque)
    {
        GateDefinition gate{.name = m_tokens.takeName("the gate's name"), .isOpaque = isOpaque};
        const auto earlier = m_gates.find(gate.name);
        const bool isKnown = earlier != m_gates.end();
        if (isKnown && earlier->second->standard == nullptr)
            m_tokens.fail("the gate '{:.40}' is defined twice. Rename one.", gate.name);
        QasmNames parameters;
        if (m_tokens.takeIf("(")) {
            parameters = readNames(")", "a parameter's name");
            m_tokens.expect(")");
        }
        const QasmNames qubits = readNames("", "a qubit's name");
        gate.angles = parameters.size();
        gate.qubits = qubits.size();
        if (isOpaque && isKnown)
            return;
        if (!isOpaque) {
            m_tokens.expect("{");
            while (!m_tokens.takeIf("}"))
                readBodyStatement(gate, parameters, qubits);
        }
        const GateDefinition& stored = m_definitions.emplace_back(std::move(gate));
        m_gates[stored.name] = &stored;
    }

    void readBodyStatement(GateDefinition& gate, const QasmNames& parameters, const QasmNames& qubits)
    {
        const std::string_view word = m_tokens.takeName("a gate or '}'");
        GateCall call = word == "barrier" ? GateCall() : readCall(word, parameters);
        readList(";", [&] {
            const auto qubit = qubits.find(m_tokens.peek());
            if (qubit == qubits.end())
                m_tokens.unexpected(fmt::format("one of the qubits of '{:.40}'", gate.name));
            m_tokens.take();
            call.qubits.push_back(qubit->second);
        });
        m_tokens.expect(";");
        if (call.gate != nullptr) {
            checkQubits(*call.gate, call.qubits);
            gate.body.push_back(std::move(call));
        }
    }

    [[noreturn]] void refuseUnknown(std::string_view name) const
    {
        constexpr std::array laterWords{"qubit", "bit",   "input", "const", "def",
                                        "for",   "while", "ctrl",  "inv",   "gphase"};
        if (std::ranges::count(laterWords, name) > 0)
            m_tokens.fail("'{}' belongs to OpenQASM 3. {}", name, exportAsVersion2);
        if (m_library.contains(name))
            m_tokens.fail("the gate '{}' needs this line before it: include \"qelib1.inc\";", name);
        std::vector<std::string> names;
        for (const StandardGate& gate : standardGates())
            names.emplace_back(gate.name);
        m_tokens.fail("there is no gate '{:.40}'. Define it before this line.{}", name,
                      didYouMean(name.substr(0, 40), names));
    }

    /// A gate and its angles.
    GateCall readCall(std::string_view name, const QasmNames& parameters)
    {
        const auto found = m_gates.find(name);
        if (found == m_gates.end())
            refuseUnknown(name);
        GateCall call{found->second};
        if (m_tokens.takeIf("(")) {
            readList(")", [&] { call.angles.emplace_back(m_tokens, parameters); });
            m_tokens.expect(")");
        }
        if (call.angles.size() != call.gate->angles)
            m_tokens.fail("the number of angles of '{:.40}' is {}, not {}.", name, call.gate->angles,
                          call.angles.size());
        return call;
    }

    void checkQubits(const GateDefinition& gate, std::vector<int> qubits) const
    {
        if (qubits.size() != gate.qubits)
            m_tokens.fail("the number of qubits of '{:.40}' is {}, not {}.", gate.name, gate.qubits,
                          qubits.size());
        std::ranges::sort(qubits);
        if (std::ranges::adjacent_find(qubits) != qubits.end())
            m_tokens.fail("'{:.40}' is given the same qubit twice.", gate.name);
    }

    /// A gate on whole registers is applied at each position in turn.
    void readApplication(std::string_view name)
    {
        const GateCall call = readCall(name, {});
        const std::vector<BitRange> operands = readOperands();
        if (m_tokens.peek() != ";")
            m_tokens.unexpected("';'");
        const auto whole = std::ranges::find_if(operands, &BitRange::isWhole);
        const int count = whole == operands.end() ? 1 : whole->count;
        if (std::ranges::any_of(operands,
                                [&](const BitRange& each) { return each.isWhole && each.count != count; }))
            m_tokens.fail("the registers of '{:.40}' differ in size. Apply it to single qubits.", name);
        for (int position = 0; position < count; ++position) {
            std::vector<int> qubits;
            qubits.reserve(operands.size());
            for (const BitRange& operand : operands)
                qubits.push_back(operand.at(position));
            checkQubits(*call.gate, qubits);
            expand(call, {}, qubits, 0);
        }
    }

    void expand(const GateCall& call, std::span<const double> parameters, const std::vector<int>& qubits,
                int depth)
    {
        const GateDefinition& gate = *call.gate;
        if (gate.isOpaque)
            m_tokens.fail("the gate '{:.40}' is opaque, so it has no matrix. Define it with 'gate'.",
                          gate.name);
        if (depth > limits::circuitDepth)
            m_tokens.fail("the gates' definitions pass the limit of {} levels of nesting.",
                          limits::circuitDepth);
        spend(qubits.size());
        std::vector<double> angles;
        for (const QasmExpression& angle : call.angles) {
            spend(angle.size());
            if (!std::isfinite(angles.emplace_back(angle.value(parameters))))
                m_tokens.fail("an angle of '{:.40}' is not a finite number.", gate.name);
        }
        if (gate.standard != nullptr)
            return addGate(*gate.standard, angles, qubits);
        for (const GateCall& inner : gate.body) {
            std::vector<int> innerQubits;
            innerQubits.reserve(inner.qubits.size());
            for (const int position : inner.qubits)
                innerQubits.push_back(qubits[position]);
            expand(inner, angles, innerQubits, depth + 1);
        }
    }

    void addGate(const StandardGate& kind, const std::vector<double>& angles, const std::vector<int>& qubits)
    {
        for (const int qubit : qubits) {
            if (const int line = m_qubits[qubit].measuredAtLine; line > 0)
                m_tokens.fail("this gate acts on a qubit that line {} measured. A measurement in mid-circuit "
                              "leaves the circuit without one amplitude: move it to the end.",
                              line);
            m_qubits[qubit].isUsed = true;
        }
        if (m_circuit.gates.size() == limits::circuitGates)
            m_tokens.fail("the circuit passes the limit of {} gates, once definitions are expanded. Use a "
                          "smaller one.",
                          limits::circuitGates);
        spend(std::size_t{1} << 2 * qubits.size());
        std::ranges::copy(angles, m_circuit.gates.emplace_back(Gate{&kind, {}, qubits}).angles.begin());
    }

    void spend(std::size_t work)
    {
        m_work += work;
        if (m_work > limits::circuitWork)
            m_tokens.fail("expanding the gates passes the limit of {} arguments, operations and matrix "
                          "entries. Use a smaller circuit.",
                          limits::circuitWork);
    }

    QasmTokens m_tokens;
    std::deque<GateDefinition> m_definitions;
    std::unordered_map<std::string_view, const GateDefinition*> m_library;
    std::unordered_map<std::string_view, const GateDefinition*> m_gates;
    std::unordered_map<std::string_view, BitRange> m_registers;
    std::vector<QubitState> m_qubits;
    int m_classicalBits = 0;
    std::size_t m_work = 0;
    Circuit m_circuit;
};

} // namespace

bool looksLikeQasm(std::string_view text)
{
    const std::string origin;
    QasmTokens tokens(text, origin);
    constexpr std::array firstWords{"OPENQASM", "include", "qreg", "creg", "gate", "qubit"};
    // In YAML, a colon follows.
    return std::ranges::count(firstWords, tokens.take()) > 0 && tokens.peek() != ":";
}

Circuit readQasm(std::string_view text, const std::string& origin)
{
    if (text.size() > limits::circuitBytes)
        badInput("{} passes the limit of {} MB for a circuit. Use a smaller one.", origin,
                 limits::circuitBytes / 1'000'000);
    return QasmReader(text, origin).read();
}

} // namespace tensorbench::contraction
