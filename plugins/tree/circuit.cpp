// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/tree/circuit.h"

#include "core/base/errors.h"
#include "core/contraction/circuits/amplitude.h"

namespace tensorbench::contraction {

Tree openCircuit(const Job& job, const Circuit& circuit)
{
    std::string text = job.find<std::string>("bitstring").value_or(std::string(circuit.qubits, '0'));
    std::erase_if(text, [](char character) { return character == ' ' || character == '_'; });
    if (text.find_first_not_of("01") != std::string::npos || std::ssize(text) != circuit.qubits)
        badInput("--bitstring must have a 0 or a 1 for each of the circuit's {} qubits, qubit 0 first. It is "
                 "'{:.200}'.",
                 circuit.qubits, text);
    std::vector<bool> bits;
    for (const char character : text)
        bits.push_back(character == '1');
    Tree tree = amplitudeNetwork(circuit, bits);
    job.summary("qubits", circuit.qubits);
    job.summary("gates", circuit.gates.size());
    job.summary("bitstring", text);
    job.log(fmt::format("Qubits: {}. Gates: {}. Tensors after simplifying: {}.", circuit.qubits,
                        circuit.gates.size(), tree.network.inputCount()));
    return tree;
}

} // namespace tensorbench::contraction
