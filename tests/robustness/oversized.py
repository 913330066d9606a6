"""Files that pass a limit, for test_limits.py and for the benchmark that times their refusal.

Each is (the words of its refusal, the command with FILE for the file, a function that makes the content).
Content is bytes, text, or a pair of a start and a size, for a file that is mostly a hole.
"""

import io
import json
import pickle
import zipfile
from types import SimpleNamespace

from raw_checkpoints import entry, safetensors, saved, with_view, zipped
from support import RESOURCES

MODEL = RESOURCES / "examples" / "tiny-llama"
TOKENIZER = json.loads((MODEL / "tokenizer.json").read_text())
INSPECT, TREE, JOB, REPORT = "inspect FILE", "tree FILE", "run FILE", "report FILE"
INDEX = "inspect FILE.index.json"
SHAPES = "embed --dry-run --shapes-file FILE"
CONFIG = "grow --plan --base MODEL --config FILE"
# The driver encodes text as the tools do, without the address space that LibTorch takes.
TEXT = "formats_driver data FILE 999999 text 1 MODEL/tokenizer.json"
ENCODER = "formats_driver data MODEL/config.json 999999 text 1 FILE"


def doubling(container):
    value = 0
    for _ in range(60):
        value = container([value, value])
    return saved(value)


def zip_of_zeros():
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a/data.pkl", "w") as zeros,
    ):
        for _ in range(300):
            zeros.write(bytes(2**20))
    return stream.getvalue()


def pickled(instructions):
    return zipped({"a/data.pkl": instructions + b"."})


def zip_of_entries(count):
    directory = b"PK\6\6" + bytes(20) + 2 * count.to_bytes(8, "little") + bytes(16)
    locator = b"PK\6\7" + bytes(4) + (30).to_bytes(8, "little") + bytes(4)
    return b"PK\3\4" + bytes(26) + directory + locator + b"PK\5\6" + bytes(18)


def aliases(padding=0, first="[x, x]", form="[{0}, {0}]"):
    doublings = "".join(f"a{n + 1}: &a{n + 1} {form.format(f'*a{n}')}\n" for n in range(40))
    return "".join(f"key{n}: {n}\n" for n in range(padding)) + f"a0: &a0 {first}\n" + doublings


def network(inputs, size=2, output=(), **more):
    sizes = {label: size for term in inputs for label in term}
    return json.dumps({"inputs": inputs, "output": output, "size_dict": sizes, **more})


def in_order(count):
    """A path that adds one tensor after another to the first."""
    return [[0, 1]] + [[0, left - 1] for left in range(count - 1, 1, -1)]


def outer_product(count, size=2, **more):
    return network([[n] for n in range(count)], size, list(range(count)), **more)


def comb(teeth, length):
    """One wide tensor that is carried through a long chain."""
    wide = list(range(-teeth, 0))
    inputs = [[*wide, 0]] + [[n, n + 1] for n in range(length)]
    return network(inputs, 2**62, wide, path=in_order(length + 1))


def tree(**attributes):
    return pickle.dumps(SimpleNamespace(**{"output": (), "size_dict": {"a": 2}, "children": {}} | attributes))


def report(**parts):
    return json.dumps({"format": 1, "tool": "tree", "status": "ok", **parts})


def job(**parameters):
    return json.dumps({"tool": "batch", "parameters": parameters})


def many_keys(count):
    return dict.fromkeys(map(str, range(count)), 0)


CHECKPOINTS = [
    ("limit of 2^40", lambda: safetensors({"a": entry([2**62, 4], 0, 0)}, 0)),
    ("limit of 2^40", lambda: with_view(0, (2**32, 2**32), (0, 0))),
    ("limit of 64 dimensions", lambda: with_view(0, (1,) * 99, (0,) * 99)),
    ("limit of 4 GiB", lambda: with_view(0, (2**39,), (0,))),
    ("limit of 100 MB", lambda: (2**60).to_bytes(8, "little") + b'{"a":1}'),
    ("levels of nesting", lambda: safetensors(b'{"a":' + b"[" * 100_000, 0)),
    ("levels of nesting", lambda: zipped({"a/data.pkl": b"]" * 100_000 + b"a" * 99_999 + b"."})),
    ("limit of 512 MiB", lambda: doubling(list)),
    ("limit of 512 MiB", lambda: doubling(tuple)),
    ("limit of 512 MiB", lambda: doubling(lambda pair: dict(enumerate(pair)))),
    ("limit of 512 MiB", lambda: saved(["x" * 10**6] * 10**4)),
    ("would inflate", zip_of_zeros),
    ("limit of 200 levels", lambda: safetensors(b'{"a":[' + b"0," * 7_000_000 + b"[" * 300, 0)),
    ("limit of 8000000 JSON values", lambda: safetensors(b'{"a":[' + b"0," * 45_000_000 + b"0]}", 0)),
    ("limit of 16 million", lambda: pickled(b"N" * 17_000_000)),
    ("limit of 20 million", lambda: pickled(b"]0" * 50_000_000)),
    ("limit of 1 GiB", lambda: pickled(pickle.dumps("x" * 10**6, 2)[:-1] + b"h\0h\0\x930" * 9999)),
    ("limit of 4300 digits", lambda: pickled(b"L" + b"9" * 10_000_000 + b"\n")),
    ("limit of 1000000", lambda: zip_of_entries(2**40)),
]

OVERSIZED = [(cause, INSPECT, content) for cause, content in CHECKPOINTS] + [
    ("limit of 100 MB", INDEX, lambda: ('{"weight_map": {' + " " * 5000, 50 * 10**9)),
    ("limit of 10000 shards", INDEX, lambda: json.dumps({"weight_map": {n: f"s{n}" for n in range(50_000)}})),
    ("limit of 1 GiB of text", TEXT, lambda: ("words " * 1000, 2**30 + 1)),
    ("limit of 100 MB", ENCODER, lambda: ('{"model": ' + " " * 5000, 50 * 10**9)),
    ("limit of 16 MB", JOB, lambda: ("tool: tree\n" * 1000, 50 * 10**9)),
    ("of YAML", JOB, lambda: "- x\n" * 3_900_000),
    ("of YAML", JOB, lambda: "x: [" + ":," * 990_000 + "]"),
    ("limit of 200 levels", JOB, lambda: "x: [" + ":," * 240_000 + "&a [*a]]"),
    (
        "limit of 10000 settings",
        JOB,
        lambda: json.dumps(
            {"tool": "grow", "parameters": {"base": str(MODEL), "override": many_keys(100_000)}}
        ),
    ),
    ("aliases expand", JOB, aliases),
    ("aliases expand", JOB, lambda: aliases(first="x" * 1_000_000)),
    ("aliases expand", JOB, lambda: aliases(padding=110_000)),
    ("aliases expand", JOB, lambda: aliases(first="{x: 1}", form="{{<<: [{0}, {0}]}}")),
    ("limit of 200 levels", JOB, lambda: "a: &a [*a]"),
    ("limit of 200 levels", JOB, lambda: "- " * 100_000),
    ("limit of 200 levels", JOB, lambda: "[" * 15_000_000),
    ("limit of 200000 values", JOB, lambda: job(batches="1," * 900_000)),
    ("limit of 200000 values", JOB, lambda: job(batches="1," * 7_900_000)),
    ("limit of 1000 characters", JOB, lambda: job(override={"k" * 500_000: many_keys(100_000)})),
    (
        "limit of 1000000 bytes",
        JOB,
        lambda: json.dumps({"tool": "tree", "parameters": {"equation": "a" * 10**7}}),
    ),
    ("limit of 10000 keys", CONFIG, lambda: json.dumps(many_keys(1_100_000))),
    ("from 0 to 1048576", CONFIG, lambda: "hidden_size: 1e19"),
    ("limit of 4 MiB", SHAPES, lambda: ("1,1\n" * 1000, 50 * 10**9)),
    ("200000 lines", SHAPES, lambda: "1 1\n" * 1_000_000),
    ("the limit is 20000", SHAPES, lambda: "1000000,128,4\n" * 199_000),
    ("the limit is 20000", SHAPES, lambda: "[" + "[1,1]," * 690_000 + "]"),
    ("limit of 64 MB", TREE, lambda: ('{"inputs": [' + " " * 5000, 10**9)),
    ("limit of 5000000 axes", TREE, lambda: network(["a" * 63_000_000])),
    ("limit of 5000000 axes", TREE, lambda: tree(inputs=[("a",) * 10_000] * 100_000)),
    ("shared references", TREE, lambda: tree(inputs=[("a" * 1_000_000,)] * 100_000)),
    ("shared references", TREE, lambda: tree(inputs=[((2**3000,),) * 1000] * 4000)),
    (
        "shared references",
        TREE,
        lambda: tree(inputs=["a"], info=dict.fromkeys(range(100_000), many_keys(100_000))),
    ),
    ("2^16384 elements", TREE, lambda: network([list(range(200_000))], 2**62)),
    ("2^16384 elements", TREE, lambda: network([[n] for n in range(300)], 2**62, sliced=list(range(300)))),
    ("2^16384 elements", TREE, lambda: network([[n] for n in range(300)] * 2, 2**62, path=in_order(600))),
    (
        "limit of 100000000 axes",
        TREE,
        lambda: network([[n] for n in range(16_000)] * 2, path=in_order(32_000)),
    ),
    ("limit of 100000000 axes", TREE, lambda: network([list(range(16_000))] + [[n] for n in range(16_000)])),
    ("times its width", TREE, lambda: comb(200, 20_000)),
    ("limit of 200 levels", REPORT, lambda: "[" * 100_000),
    ("of memory to open", REPORT, lambda: (report() + " " * 5000, 500 * 10**9)),
    ("limit of 10000 keys", REPORT, lambda: report(summary=many_keys(500_000))),
    (
        "limit of 10000 tables",
        REPORT,
        lambda: report(tables=dict.fromkeys(range(100_000), {"columns": [], "rows": []})),
    ),
]


def prepare(folder, command, content):
    """Writes the file, and gives the program's name and its arguments."""
    words = [
        word.replace("MODEL", str(MODEL)).replace("FILE", str(folder / "input")) for word in command.split()
    ]
    start, size = content if isinstance(content, tuple) else (content, None)
    with open(next(word for word in words if word.startswith(str(folder))), "wb") as file:
        file.write(start.encode() if isinstance(start, str) else start)
        file.truncate(size)
    return (words[0], words[1:]) if words[0] == "formats_driver" else ("tensorbench", words)
