"""Writes circuits.json: circuits with Qiskit's amplitudes. It needs `pip install qiskit`; 2.6.3 was used."""

import json
import random
from pathlib import Path

from qiskit import QuantumCircuit, qasm2
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector

HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'
LANGUAGE = """// Registers, definitions and expressions.
qreg a[2]; creg c[2]; qreg b[2]; qreg one[1];
gate nothing q { }
gate mix(theta, phi) x, y { U(theta / 2, -phi, theta^2) x; barrier x, y; CX x, y; ry(-(theta + phi) * .5) y; }
gate twice(t) x, y, z { mix(t, 2 * t) z, x; nothing y; mix(sin(t), cos(t)) y, z; }
reset a; h a; u2(1e-1, 3.) b; rx(-2^2 + 2^3^.5 - 1 - 1 / 2 / 3) one;
mix(ln(2), exp(-1)) a, b; cx one[0], a; twice(sqrt(2) * tan(pi / 5)) b[1], one[0], a[0];
measure a -> c; barrier a, b; sx b; measure b[0] -> c[1];
"""


def library_circuit(rng: random.Random, mixing: float) -> str:
    """Every gate of the library. With little mixing between them, there is much to simplify."""
    gates = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name != "delay"]
    lines = ["qreg q[6];", "h q[0];", "h q[1];", "x q[2];"]
    for gate in rng.sample(gates, len(gates)):
        angles = ["1" if gate.name == "u0" else f"{rng.uniform(-4, 4):.2f}" for _ in range(gate.num_params)]
        qubits = [f"q[{qubit}]" for qubit in rng.sample(range(6), gate.num_qubits)]
        lines.append(f"{gate.name}({','.join(angles)}) {','.join(qubits)};")
        if rng.random() < mixing:
            lines.append("u3(1,2,3) q;")
    return HEADER + " ".join(lines)


def main() -> None:
    rng = random.Random(0)
    texts = {f"library {mixing}": library_circuit(rng, mixing) for mixing in (0, 0.1, 1)}
    texts["language"] = HEADER + LANGUAGE
    texts["exported"] = qasm2.dumps(random_circuit(7, 6, max_operands=3, seed=1))
    cases = {}
    for name, text in texts.items():
        circuit = QuantumCircuit.from_qasm_str(text)
        state = Statevector(
            circuit.from_instructions(
                [step for step in circuit.data if step.name not in ("measure", "reset")],
                qubits=circuit.qubits,
            )
        )
        likely = [at for at in range(len(state)) if abs(state[at]) > 0.02]
        amplitudes = {
            f"{at:0{circuit.num_qubits}b}"[::-1]: [state[at].real, state[at].imag]
            for at in rng.sample(likely, 4)
        }
        cases[name] = {"qasm": text, "amplitudes": amplitudes}
    Path(__file__).with_name("circuits.json").write_text(json.dumps(cases, indent=1) + "\n")


if __name__ == "__main__":
    main()
