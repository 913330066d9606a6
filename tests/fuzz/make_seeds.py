"""Writes the inputs that fuzzing starts from: make_seeds.py FOLDER"""

import argparse
import contextlib
import gzip
import io
import json
import pickle
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import cotengra
import gguf
import numpy as np
import torch
from safetensors.torch import save

RESOURCES = Path(__file__).resolve().parents[2] / "resources"
SAVED = Path(__file__).resolve().parents[1] / "inspection" / "saved"
GRID = torch.arange(6.0).reshape(2, 3)
PLAIN = [
    {1: (2**70, -1.5, None), "é": {b"x", True}},
    argparse.Namespace(a=np.int16(3)),
    np.eye(2),
    np.str_("a"),
]
OBJECTS = [
    {"model": {"module.a": GRID, "module.b": GRID.T[1:]}, "config": {"betas": (0.9, 0.95)}},
    {"fp8": GRID.to(torch.float8_e5m2), "conj": GRID.cfloat().conj(), "sparse": GRID.to_sparse()},
    torch.nn.Sequential(torch.nn.Linear(1, 1)),
]


def saved(value, **options):
    stream = io.BytesIO()
    torch.save(value, stream, **options)
    return stream.getvalue()


def deflated(archive):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(archive)) as source,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in source.namelist():
            packed.writestr(name, source.read(name))
    return stream.getvalue()


def gguf_seeds():
    with tempfile.TemporaryDirectory() as folder:
        writer = gguf.GGUFWriter(Path(folder, "seed"), "llama")
        writer.add_block_count(1)
        writer.add_custom_alignment(8)
        writer.add_array("nested", [["a"], ["b", "c"]])
        writer.add_tensor("norm", GRID.numpy())
        for kind in (gguf.GGMLQuantizationType[name] for name in ("Q4_0", "Q6_K", "IQ1_S")):
            writer.add_tensor(
                kind.name, np.ones((1, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8), raw_dtype=kind
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return [Path(folder, "seed").read_bytes()]


def training_seeds():
    adapter = {"peft_type": "LORA", "r": 2, "lora_alpha": 4, "target_modules": ["q_proj"], "use_rslora": True}
    adapter |= {"rank_pattern": {"(a*)*b": 1}, "alpha_pattern": {r"^layers\.[0-9]+\.(q|v)_proj": 8}}
    state = {"global_step": 2, "max_steps": 9, "epoch": 0.5, "log_history": [{"step": 1, "loss": 2.5}]}
    return [
        (SAVED / "distributed/.metadata").read_bytes(),
        *(json.dumps(x).encode() for x in (adapter, state)),
    ]


def tree_seeds():
    network = [["a", "b"], ["b", "c", "c"], ["c", "d", "e"], ["e"]], ["a", "d"], dict.fromkeys("abcde", 3)
    tree = cotengra.ContractionTree.from_path(*network, path=[(0, 1), (0, 1), (0, 1)])
    tree.get_inds(tree.root)
    sliced = tree.remove_ind("b").remove_ind("e", project=1)
    labels = [(0, "x"), 2**70, frozenset({1})]
    odd = cotengra.ContractionTree.from_path([labels, labels], [], dict.fromkeys(labels, 2), path=[(0, 1)])
    document = dict(zip(("inputs", "output", "size_dict"), network, strict=True))
    extras = {"path": [[0, 1, 2], [0, 1]], "sliced": ["b"], "projected": {"e": {"value": 1, "size": 3}}}
    arrays = [np.ones((2, 3, 2)).transpose(1, 2, 0), np.ones(3, ">i2"), 1j]
    instance = "abc,a,->b", arrays, [([(0, 1, 2)], 1.0), ([(0, 1), (0, 1)], 2.0)], 0
    leaves = [{"tensorindex": number} for number in (1, 2, 3)]
    nested = {"inputs": [[1], [1, 2], [2]], "output": [], "tree": {"args": [{"args": leaves[:2]}, leaves[2]]}}
    tables = {
        "network": (
            ["indices", "shape", "complex_values"],
            [[["a", "b"], [2, 3], [0.5] * 12], [["b"], [3], [1] * 6], [["a"], [2], None]],
        ),
        "path": (["left", "right"], [[1, 0]]),
        "slices": (["label", "size", "projection"], [["a", 2, None], ["b", 3, 1]]),
    }
    report = {
        name: {"columns": [{"name": column} for column in columns], "rows": rows}
        for name, (columns, rows) in tables.items()
    }
    array = io.BytesIO()
    np.save(array, np.eye(2))
    return [
        *(pickle.dumps(*saving) for saving in [(instance, 2), (instance, 5), (network, 4), (document, 4)]),
        json.dumps(nested | {"slices": [1], "ssa_path": [[0, 1], [2, 3]]}).encode(),
        b'{"einsum": {"ixs": [[1, 2], [2]], "iy": [1]}, "size": {"1": 2, "2": 3}}',
        b'{"eq": "ab,b->a", "shapes": [[2, 3], [3]]}',
        array.getvalue(),
        b'OPENQASM 2.0;\ninclude "qelib1.inc"; // Note\nqreg q[3]; qreg r[3]; creg c[3]; opaque o(a) b;\n'
        b"gate g(a, b) x, y { rzz(-a^2 / sin(b)) x, y; barrier x; U(pi, 1e-3, (a + b) * .5) y; }\n"
        b"reset q; h q; g(1, 2) q, r; ccx q[0], r[1], q[2]; rxx(1) q, r; sx r; barrier q, r; measure q -> c;",
        json.dumps({"tool": "tree", "tables": report}).encode(),
        *(pickle.dumps(*saving) for saving in [(tree, 2), ({"trees": [tree, sliced]}, 4), (odd, 5)]),
        json.dumps(document | extras).encode(),
        b'{"trees": [{"inputs": ["ab", [1, 2.0]], "output": "", '
        b'"size_dict": {"a": 2, "b": 1e3, "1": 1, "2": 9}}]}',
        b"=...ab,bc->...ac=(5,2,3) 3x4",
        b"=ab,bb,c=a=2 b=3 c=1e3",
    ]


def request_seeds():
    ids, lengths = torch.tensor([1, -1, 4, 4, 2**40, 0]), torch.tensor([[1, 2], [0, 3]])
    jagged = {"values": ids, "lengths": lengths.flatten(), "keys": ["b", "a"]}
    uneven = {
        "_stride_per_key_per_rank": torch.IntTensor([[1, 0], [1, 2]]),
        "_inverse_indices": ([], lengths),
    }
    features = {
        "a": {"values": ids[:3], "lengths": lengths[0]},
        "b": {"values": ids[3:], "lengths": lengths[1]},
    }
    flat = {"indices": ids.int(), "offsets": torch.tensor([0, 1, 3, 3, 6]), "weights": torch.ones(6)}
    packed = save(flat, {"keys": '["a", "b"]', "stride_per_key": "[[1], [3]]", "stride": "4"})
    objects = [[jagged, jagged | {"stride_per_key": [3, 1]}], jagged | uneven, features, (ids, lengths)]
    return [
        packed,
        gzip.compress(packed, mtime=0),
        *(saved(value, _use_new_zipfile_serialization=False) for value in objects),
    ]


def event_seeds():
    columns = [{"name": "x", "unit": "s", "title": "X"}, {"name": "y", "unit": "B"}]
    rows = [[1.5, "9007199254740993"], ["=1+1", [None, {"a": True}]], [1e300, "-inf"]]
    chart = {"id": "c", "kind": "line", "table": "t", "x": "x", "y": ["y"], "options": {"y_log": True}}
    events = [
        {"event": "started", "tool": "tree", "parameters": {"top": 3}, "started": "2026-01-01T00:00:00Z"},
        {"event": "table", "name": "t", "title": "T", "columns": columns},
        {"event": "rows", "table": "t", "rows": rows},
        {"event": "chart", **chart},
        {"event": "headline", "column": columns[0], "value": 2},
        *({"event": kind, "key": "k", "value": [1]} for kind in ("summary", "environment")),
        *({"event": kind, "text": "é"} for kind in ("log", "text", "answer", "warning", "check_failed")),
        {"event": "finished", "status": "ok", "error": "", "seconds": 0.5},
    ]
    report = {"format": 1, "tool": "tree", "status": "ok", "summary": {"x": 1}, "headlines": columns[:1]}
    report |= {"tables": {"t": {"columns": columns, "rows": rows}}, "charts": [chart], "warnings": ["w"]}
    half_valid = [*events[:-1], events[-1] | {"error": {}}]
    return ["\n".join(map(json.dumps, lines)).encode() for lines in (events, half_valid, [report])]


def document_seeds():
    presets = [RESOURCES / "presets" / f"{name}.yaml" for name in ("gpt2", "llama-3.2-1b", "qwen3-0.6b")]
    examples = [RESOURCES / "examples" / name for name in ("tiny-llama/config.json", "embed/recommender.csv")]
    return [
        *(path.read_bytes() for path in presets + examples),
        b"d_model: 8\nn_blocks: 2\nbasis_n: 2\nbasis_b: 2\nmlp_ratio: 2\nvocab_size: 9\ntower_d: 4",
        b"a: &a {b: 1e3}\nparameters:\n\tc: {<<: *a, d: [24 GiB, '1, 2']}\n\te: 'a=[1] b=\"c\"'",
        b"name;rows;dim;bag\nuser id;1.460;16;37,6\n7;200;8;0,300",
        b'{"user": [1460, 16, 0.5], "b": ["item", 9, 4], "c": {"name": 3, "rows": 9, "dim": 4}}',
        b'```json\n{"shapes": [[1460, 16], /* c */ {"rows": "1M", "dim": 32.0},]}\n```',
        'Title\r\nrows;dim\r\n"1.460";16,0\r\n1 000;8 # c'.encode("utf-16"),
    ]


def snapshot_seeds():
    simulate = SimpleNamespace(**runpy.run_path(RESOURCES / "examples" / "memory" / "simulate.py"))
    gpu = simulate.Allocator(capacity=1800 << 20, max_entries=300)
    with contextlib.suppress(simulate.OutOfMemory):
        training = simulate.Training(gpu, layers=1)
        while True:
            training.step()
    return [pickle.dumps(gpu.snapshot(), protocol) for protocol in (2, 4)] + [pickle.dumps(gpu.segments)]


def seeds():
    archives = [saved(value) for value in OBJECTS]
    return {
        "pickle": [pickle.dumps(PLAIN, protocol) for protocol in range(6)]
        + [zipfile.ZipFile(io.BytesIO(archive)).read("archive/data.pkl") for archive in archives],
        "torch": [*archives, deflated(archives[0]), saved(OBJECTS[0], _use_new_zipfile_serialization=False)]
        + [path.read_bytes() for path in sorted(SAVED.glob("*.pt"))],
        "safetensors": [
            save({"a": GRID, "b": GRID.half(), "c": torch.ones(0, 2)}, {"format": "pt"}),
            save({"f4": GRID.byte().view(torch.float4_e2m1fn_x2)}),
            (SAVED / "torchao.safetensors").read_bytes(),
        ],
        "gguf": gguf_seeds(),
        "training": training_seeds(),
        "tree": tree_seeds(),
        "requests": request_seeds(),
        "events": event_seeds(),
        "documents": document_seeds(),
        "snapshot": snapshot_seeds(),
    }


def main():
    for target, inputs in seeds().items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / f"seed{number}").write_bytes(content)


if __name__ == "__main__":
    main()
