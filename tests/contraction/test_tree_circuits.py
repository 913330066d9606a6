"""OpenQASM 2. The amplitudes in circuits.json are Qiskit's."""

import cmath
import json
import math
from pathlib import Path

import numpy as np
import pytest
from contraction.samples import QUICK, load_saved
from support import RESOURCES, cap_memory

CASES = json.loads(Path(__file__).with_name("circuits.json").read_text())
HEADER = 'OPENQASM 2.0;\ninclude "qelib1.inc";\n'


def qasm_file(folder, text):
    (folder / "circuit.qasm").write_text(text)
    return folder / "circuit.qasm"


def saved_amplitude(tensorbench, path, *flags):
    """Contracts the saved network with cotengra."""
    saved = path.with_name("saved.json")
    tensorbench.run("tree", path, "--save", saved, *flags)
    document = json.loads(saved.read_text())
    arrays = [
        np.array(values, float).view(complex).reshape([2] * len(term))
        for term, values in zip(document["inputs"], document["complex_values"], strict=True)
    ]
    return complex(load_saved(saved).contract(arrays) if len(arrays) > 1 else arrays[0])


@pytest.mark.parametrize("name", CASES)
def test_the_network_has_qiskits_amplitude(tensorbench, tmp_path, name):
    path = qasm_file(tmp_path, CASES[name]["qasm"])
    for bits, amplitude in CASES[name]["amplitudes"].items():
        assert saved_amplitude(tensorbench, path, "--bitstring", bits) == pytest.approx(
            complex(*amplitude), abs=1e-12
        )


def test_a_circuit_is_not_contracted_in_its_greedy_order(tensorbench):
    path = RESOURCES / "examples/tree/qaoa.qasm"
    greedy = tensorbench.report("tree", path)["summary"]
    contracted = tensorbench.report("tree", path, "--contract", *QUICK)["summary"]
    assert (greedy["path_source"], contracted["path_source"]) == ("greedy", "search")
    assert "--optimize" in tensorbench.report("tree", path, "--minimize", "time")["warnings"][0]
    assert contracted["log10_flops"] < greedy["log10_flops"]


def test_contracting_gives_the_amplitude_also_from_a_report(tensorbench, tmp_path):
    path, report = qasm_file(tmp_path, CASES["library 1"]["qasm"]), tmp_path / "report.json"
    bits, amplitude = next(iter(CASES["library 1"]["amplitudes"].items()))
    flags = "--bitstring", bits, "--moves", "100k", "--max-width", 5
    tensorbench.run("tree", path, *flags, "--json", report)
    for arguments in [(path, "--bitstring", bits), (report,)]:
        result = tensorbench.report("tree", *arguments, "--contract", *QUICK)
        summary = result["summary"]
        assert [summary["result_real"], summary["result_imaginary"]] == pytest.approx(amplitude, abs=1e-12)
        assert result["answer"].startswith(f"The amplitude is {amplitude[0]:.6g} ")
    assert "\nThe amplitude is " in tensorbench.run("tree", report, "--contract", *QUICK).stdout
    assert "keeps the bits" in tensorbench.refusal("tree", report, "--bitstring", bits)


def test_circuits_of_diagonal_gates_and_known_values_simplify_away(tensorbench, tmp_path):
    count = 300
    chain = "".join(f"cx q[{at}], q[{at + 1}];" for at in range(count - 1))
    path = qasm_file(tmp_path, f"{HEADER}qreg q[{count}]; h q[0]; {chain}")
    assert tensorbench.report("tree", path)["summary"]["tensors"] == 1
    for bits, amplitude in [("1" * count, 0.5**0.5), ("1" * (count - 1) + "0", 0)]:
        assert saved_amplitude(tensorbench, path, "--bitstring", bits) == pytest.approx(amplitude)

    count, given, wanted = 40, 0x5A_1234_5677, 0x31_8765_4321
    gates = [f"x q[{at}];" for at in range(count) if given >> (count - 1 - at) & 1]
    for at in range(count):
        gates += [f"h q[{at}];", *(f"cu1(pi/2^{by - at}) q[{by}], q[{at}];" for by in range(at + 1, count))]
    gates += [f"swap q[{at}], q[{count - 1 - at}];" for at in range(count // 2)]
    path = qasm_file(tmp_path, f"{HEADER}qreg q[{count}];{''.join(gates)}")
    fourier = cmath.exp(2j * math.pi * (given * wanted % 2**count) / 2**count) / 2 ** (count / 2)
    assert saved_amplitude(tensorbench, path, "--bitstring", f"{wanted:040b}") == pytest.approx(
        fourier, rel=1e-9
    )


def test_a_diagonal_gate_shares_its_indices(tensorbench, tmp_path):
    """Between two layers of h, each qubit is one index however the diagonal gates are written."""
    pairs = [(a, b) for a in range(6) for b in range(a)]
    for gate in ("rzz(1) q[{0}], q[{1}];", "cx q[{0}], q[{1}]; rz(1) q[{1}]; cx q[{0}], q[{1}];"):
        body = "".join(gate.format(*pair) for pair in pairs)
        tensorbench.run(
            "tree", qasm_file(tmp_path, f"{HEADER}qreg q[6]; h q; {body} h q;"), "--save", tmp_path / "s.json"
        )
        saved = json.loads((tmp_path / "s.json").read_text())
        assert len(saved["size_dict"]) <= 6 and len(saved["inputs"]) <= len(pairs)


def test_a_circuit_as_windows_saves_it(tensorbench, tmp_path):
    case = CASES["language"]
    (tmp_path / "circuit.txt").write_bytes(case["qasm"].replace("\n", "\r\n").encode("utf-16"))
    bits, amplitude = next(iter(case["amplitudes"].items()))
    assert saved_amplitude(tensorbench, tmp_path / "circuit.txt", "--bitstring", bits) == pytest.approx(
        complex(*amplitude)
    )


def doubling(body, levels):
    gates = "".join(f"gate g{at + 1} a {{ g{at} a; g{at} a; }}" for at in range(levels))
    return f"gate g0 a {{ {body} }} {gates} g{levels} q[0];"


REFUSALS = {
    "line 4 measured": "measure q[0] -> c[0];\ncx q[1], q[0];",
    "under a condition": "measure q[0] -> c[0];\nif (c == 1) x q[1];",
    "reset in mid-circuit": "h q;\nreset q[1];",
    "'qubit' belongs to OpenQASM 3": "\nqubit[2] r;",
    "is opaque": "opaque magic a;\nmagic q;",
    'only "qelib1.inc"': '\ninclude "mine.inc";',
    "no gate 'cnot'": "\ncnot q[0], q[1];",
    "no gate 'self'": "\ngate self a { self a; }",
    "defined twice": "gate g a { }\ngate g a { }",
    "expected ';'": "\nh q[0]\nh q[1];",
    "the end of the file": "\ngate g a { h a;\n\n",
    "no q[2]": "\nh q[2];",
    "no qreg 'c'": "\nh c;",
    "same qubit twice": "\ncx q, q[0];",
    "differ in size": "qreg r[3];\ncx q, r;",
    "angles of 'rx' is 1, not 0": "\nrx q;",
    "qubits of 'cx' is 2, not 1": "\ncx q[0];",
    "found 'theta'": "\nrx(theta) q;",
    "not a finite number": "\nrx(1/0) q;",
    "100000 bits": "\nqreg r[9000000000];",
    "200000 gates": "\n" + doubling("h a;", 60),
    "10000000 arguments": "\n" + doubling("", 60),
    "definitions pass the limit of 200 levels": "\n" + doubling("", 300),
    "angle passes the limit of 200 levels": "\nrx(" + "(" * 100_000,
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_line(tensorbench, tmp_path, cause):
    path = qasm_file(tmp_path, f"{HEADER}qreg q[2]; creg c[2];\n{REFUSALS[cause]}")
    message = tensorbench.refusal("tree", path, preexec_fn=cap_memory)
    assert "circuit.qasm, line 5: " in message and cause in message


def test_other_versions_and_wrong_bits_are_refused(tensorbench, tmp_path):
    path = qasm_file(tmp_path, "/* Bell */\nOPENQASM 3.0;\nqubit[2] q;")
    assert "line 2: OpenQASM 3.0 is not read" in tensorbench.refusal("tree", path)
    path = qasm_file(tmp_path, HEADER + "qreg q[3];")
    for bits in ("01", "012"):
        assert "3 qubits" in tensorbench.refusal("tree", path, "--bitstring", bits)
