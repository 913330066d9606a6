"""The pickle reader against Python's own."""

import argparse
import collections
import pickle
import pickletools
import random

import numpy as np
import pytest

PROTOCOLS = range(6)


def describe(value):
    """What the driver should print for a value."""
    if value is None or isinstance(value, bool | float | str):
        return value
    if isinstance(value, int):
        return {"int": str(value)}
    if isinstance(value, bytes | bytearray):
        return {"bytes": list(value)}
    if isinstance(value, dict):
        return {"dict": [[describe(key), describe(item)] for key, item in value.items()]}
    kind = {tuple: "tuple", list: "list", set: "set", frozenset: "set"}[type(value)]
    return {kind: [describe(item) for item in value]}


def random_value(rng, depth):
    scalars = [
        lambda: rng.choice([None, True, False]),
        lambda: rng.choice([1, -1]) * rng.getrandbits(rng.choice([1, 8, 16, 31, 32, 62, 63, 64, 65, 3000])),
        lambda: rng.choice([1, -1]) * 2 ** rng.choice([7, 8, 31, 32, 62, 63, 64, 96]) + rng.choice([-1, 0]),
        lambda: rng.gauss(0, 1) * 10.0 ** rng.randint(-300, 300),
        lambda: "".join(rng.choices("ab'\"\\u\n\r\0é模😀", k=rng.choice([0, 3, 300]))),
        lambda: rng.randbytes(rng.choice([0, 5, 300])),
        lambda: bytearray(rng.randbytes(rng.choice([0, 5]))),
    ]
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(scalars)()
    items = [random_value(rng, depth - 1) for _ in range(rng.randint(0, 5))]
    items += items[:1]
    if rng.random() < 0.2:
        return rng.choice([set, frozenset])(range(len(items)))
    if rng.random() < 0.4:
        return rng.choice([dict, collections.OrderedDict])(enumerate(items))
    return rng.choice([list, tuple])(items)


@pytest.fixture
def read(driver, tmp_path):
    def read(data):
        (tmp_path / "value.pkl").write_bytes(data)
        return driver.result("pickle", tmp_path / "value.pkl")

    return read


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_random_values(read, protocol):
    rng = random.Random(protocol)
    value = [random_value(rng, 4) for _ in range(150)] + [list(range(3000))]
    data = pickle.dumps(value, protocol)
    assert read(data) == describe(value)
    assert read(pickletools.optimize(data)) == describe(value)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_calls_that_spell_plain_values(read, protocol):
    scalars = [np.int64(-5), np.uint64(2**64 - 1), np.int8(-3), np.float32(0.5), np.float16(-1.5), np.True_]
    scalars.append(np.str_("é模"))
    containers = [collections.Counter("aab"), collections.defaultdict(list, a=[1])]
    assert read(pickle.dumps(scalars + containers, protocol)) == describe(
        [scalar.item() for scalar in scalars] + containers
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_objects_stay_records(read, protocol):
    assert read(pickle.dumps([argparse.Namespace(lr=0.1), len], protocol))["list"] == [
        {"object": "argparse.Namespace", "arguments": [], "state": describe({"lr": 0.1})},
        {"global": "builtins.len"},
    ]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_tuple_that_contains_itself(read, protocol):
    cycle = ([],)
    cycle[0].append(cycle)
    found = read(pickle.dumps(cycle, protocol))
    for kind in ["tuple", "list"] * 3 + ["tuple"]:
        (found,) = found[kind]
    assert found == "deep"


def test_instructions_that_only_python_2_wrote(read):
    data = b"(S'a\\x41\\n\\101\\''\nU\x02hiT\x01\x00\x00\x00xI01\nL-12L\n2l."
    assert read(data) == describe(pickle.loads(data))
    made = {"object": "m.C", "arguments": [{"int": "1"}], "state": None}
    assert read(b"(K\x01im\nC\n.") == made
    assert read(b"(cm\nC\nK\x01o.") == made


def test_depth_is_no_obstacle(read):
    assert "list" in read(b"]" * 1_000_000 + b"a" * 999_999 + b".")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps(list(range(99)))[:-9], "truncated"),
        (b"\x80\x06N.", "protocol 6"),
        (b"\x80\x02a.", "operands"),
        (b"\x80\x02h\x05.", "has not given"),
        (b"\x80\x02Nr\xff\xff\xff\xff.", "limit"),
        (b"\x80\x04\x8d" + b"\xff" * 8, "truncated"),
        (b"\x80\x02\xff", "0xff"),
        (b"<!DOCTYPE html>", "HTML"),
    ],
)
def test_faults_are_named(driver, tmp_path, data, cause):
    (tmp_path / "bad.pkl").write_bytes(data)
    message = driver.refusal("pickle", tmp_path / "bad.pkl")
    assert "bad.pkl" in message and cause in message
