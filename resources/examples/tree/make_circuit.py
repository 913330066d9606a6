"""Writes circuit.json: one amplitude of a random circuit on a grid of qubits, as a tensor network."""

import itertools
import json
from pathlib import Path

SIDE = 5
CYCLES = 12


def pairs(cycle: int) -> list[tuple[int, int]]:
    """Every second bond of the grid, in one of four patterns."""
    parity, is_vertical = divmod(cycle % 4, 2)
    along, across = (SIDE, 1) if is_vertical else (1, SIDE)
    return [
        (line * across + place * along, line * across + (place + 1) * along)
        for line, place in itertools.product(range(SIDE), range(SIDE - 1))
        if (line + place) % 2 == parity
    ]


def main() -> None:
    # cotengra contracts only networks whose indices are single characters.
    symbols = map(chr, itertools.count(0x100))
    wires = [next(symbols) for _ in range(SIDE * SIDE)]
    inputs = [[wire] for wire in wires]
    for cycle in range(CYCLES):
        for first, second in pairs(cycle):
            incoming = [wires[first], wires[second]]
            wires[first], wires[second] = next(symbols), next(symbols)
            inputs.append([*incoming, wires[first], wires[second]])
    inputs += [[wire] for wire in wires]
    network = {"inputs": inputs, "output": [], "size_dict": {label: 2 for term in inputs for label in term}}
    text = json.dumps(network, ensure_ascii=False, separators=(",", ":"))
    Path(__file__).with_name("circuit.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
