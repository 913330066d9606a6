"""The fuzz targets on their seeds, and on seeded damage to those."""

import random
import re
import subprocess

import pytest
from fuzz.make_seeds import seeds
from support import BUILD

SEEDS = seeds()
EDGES = [
    b"0",
    b"-1",
    b"1e308",
    b"0.5",
    b"9223372036854775807",
    b"18446744073709551616",
    b"null",
    b"[]",
    b'"a"',
]


def damaged(content, draw):
    start = draw.randrange(len(content))
    end = start + draw.choice([1, 2, 8, 40])
    if (numbers := list(re.finditer(rb"\d+", content))) and draw.random() < 0.3:
        start, end = draw.choice(numbers).span()
        return content[:start] + draw.choice(EDGES) + content[end:]
    piece = content[start:end]
    replacement = draw.choice([b"", piece * 2, b"\xff" * len(piece), draw.randbytes(len(piece))])
    return content[:start] + replacement + content[end:]


@pytest.mark.parametrize("target", SEEDS)
def test_damaged_input_is_read_or_refused(tmp_path, target):
    draw = random.Random(target)
    inputs = list(SEEDS[target])
    inputs += [damaged(draw.choice(inputs), draw) for _ in range(1500)]
    for number, content in enumerate(inputs):
        (tmp_path / str(number)).write_bytes(content)
    command = [BUILD / "bin" / f"fuzz_{target}", *map(str, range(len(inputs)))]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", timeout=900)
    done = result.stdout.split()
    assert (result.returncode, len(done)) == (0, len(inputs)), (inputs[int(done[-1])], result.stderr)
