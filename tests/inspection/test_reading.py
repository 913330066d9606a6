"""Checkpoints that PyTorch and safetensors write, read back through `inspect`."""

import argparse
import collections
import json
import os
import random
import zipfile

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support import rows

DTYPES = [
    *[
        "float64",
        "float32",
        "float16",
        "bfloat16",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "bool",
        "complex64",
    ],
    *["float8_e4m3fn", "float8_e5m2", "uint16", "uint32", "uint64"],
]


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))
        self.head = torch.nn.Linear(4, 2, bias=False)
        self.register_buffer("cache", torch.ones(2), persistent=False)


def assert_equal(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def metadata(report):
    return {row["key"]: row["value"] for row in rows(report, "metadata")}


def random_view(rng, dtype):
    base = (torch.rand(5, 6, 7) * 100).to(getattr(torch, dtype))
    view = base.permute(rng.sample(range(3), 3))[
        rng.randint(0, 2) :: rng.randint(1, 2), :, rng.randint(0, 3) :
    ]
    return rng.choice(
        [base, view, view[0], view[0, 0, 0], view[:0], view[:, :1].expand(-1, 4, -1), view.diagonal()]
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"pickle_protocol": 4}, {"_use_new_zipfile_serialization": False}],
    ids=["zip", "protocol4", "legacy"],
)
def test_types_and_views(tensorbench, exported, tmp_path, options):
    rng = random.Random(0)
    tensors = {f"{dtype}_{i}": random_view(rng, dtype) for dtype in DTYPES for i in range(8)}
    tensors["large"] = torch.randn(700, 501).T
    torch.save(tensors, tmp_path / "views.pt", **options)
    assert_equal(exported(tmp_path / "views.pt"), tensors)
    listed = rows(tensorbench.report("inspect", tmp_path / "views.pt"), "tensors")
    assert [(row["path"], "torch." + row["dtype"], row["shape"]) for row in listed] == [
        (name, str(tensor.dtype), list(tensor.shape)) for name, tensor in tensors.items()
    ]


def test_lazy_flags_parameters_and_sparse_tensors(exported, tmp_path):
    numbers = torch.randn(4, dtype=torch.complex64)
    tagged = torch.ones(2)
    tagged.note = "a tensor with attributes"
    saved = {"conj": numbers.conj(), "neg": numbers.clone().conj().imag, "tagged": tagged}
    saved["parameter"] = torch.nn.Parameter(torch.randn(2))
    sparse = torch.eye(3).to_sparse()
    torch.save({**saved, "sparse": sparse}, tmp_path / "odd.pt")
    expected = {name: tensor.detach().clone() for name, tensor in saved.items()}
    assert_equal(
        exported(tmp_path / "odd.pt"),
        expected | {"sparse.indices": sparse.indices(), "sparse.values": sparse.values()},
    )


@pytest.mark.parametrize("zipped", [True, False])
def test_a_whole_module_reads_as_its_state_dict(exported, tmp_path, zipped):
    net = torch.nn.Sequential(collections.OrderedDict(Net().named_children()))
    net.register_buffer("cache", torch.ones(2), persistent=False)
    torch.save(net, tmp_path / "module.pt", _use_new_zipfile_serialization=zipped)
    assert_equal(exported(tmp_path / "module.pt"), dict(net.state_dict()))


def test_zip64_sizes_and_offsets(exported, tmp_path, monkeypatch):
    """Files above 4 GiB have them."""
    weights = {"a": torch.randn(50), "b": torch.randn(7)}
    torch.save(weights, tmp_path / "plain.pt")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    with zipfile.ZipFile(tmp_path / "plain.pt") as source, zipfile.ZipFile(tmp_path / "wide.pt", "w") as wide:
        for name in source.namelist():
            wide.writestr(name, source.read(name))
    torch.testing.assert_close(exported(tmp_path / "wide.pt"), weights, rtol=0, atol=0)


def test_a_recompressed_zip(exported, tmp_path):
    weights = Net().state_dict() | {"none": torch.ones(0)}
    torch.save(weights, tmp_path / "stored.pt")
    with (
        zipfile.ZipFile(tmp_path / "stored.pt") as source,
        zipfile.ZipFile(tmp_path / "packed.pt", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        packed.comment = b"repacked"
        for name in source.namelist():
            packed.writestr(name, source.read(name))
    assert_equal(exported(tmp_path / "packed.pt"), dict(weights))


@pytest.mark.parametrize("protocol", [2, 5])
def test_metadata(tensorbench, tmp_path, protocol):
    loop = {"size": torch.Size([2, 3])}
    loop["self"] = loop
    saved = {
        "args": argparse.Namespace(lr=0.1, betas=(0.9, 0.95)),
        "counts": np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)),
        "best": np.float32("inf"),
        "seed": 2**70,
        "device": torch.device("cpu"),
        "dtype": torch.bfloat16,
        "loop": loop,
        ("a", 1): [{"x": None}],
        "model": Net().state_dict(),
    }
    torch.save(saved, tmp_path / "run.pt", pickle_protocol=protocol)
    assert metadata(tensorbench.report("inspect", tmp_path / "run.pt")) == {
        "args.lr": 0.1,
        "args.betas": [0.9, 0.95],
        "counts": [[0, 1, 2], [3, 4, 5]],
        "best": "inf",
        "seed": str(2**70),
        "device": 'torch.device("cpu")',
        "dtype": "torch.bfloat16",
        "loop.size": [2, 3],
        "loop.self": "<contains itself>",
        "('a', 1).0.x": None,
    }


@pytest.mark.parametrize(
    ("root", "prefix"),
    [
        ("", ""),
        ("", "module."),
        ("model", "_orig_mod.module."),
        ("state_dict", "model._orig_mod."),
        ("generator", ""),
    ],
)
def test_weights_are_found_within_wrappers(tensorbench, exported, tmp_path, root, prefix):
    net = Net()
    wrapped = {
        prefix + name.replace("0.", "0._checkpoint_wrapped_module."): tensor
        for name, tensor in net.state_dict().items()
    }
    state = {"optimizer": {"state": {0: {"exp_avg": torch.ones(999)}}}, "step": 3}
    torch.save(({root: wrapped} if root else wrapped) | state, tmp_path / "run.pt")
    summary = tensorbench.report("inspect", tmp_path / "run.pt")["summary"]
    assert (summary["weights_root"], summary["wrapper_prefix"]) == (root, prefix)
    assert summary["parameters"] == sum(parameter.numel() for parameter in net.parameters())
    assert_equal(exported(tmp_path / "run.pt", "--weights-only"), dict(net.state_dict()))


def test_paths_that_collide_stay_apart(exported, tmp_path):
    torch.save({"a.b": torch.ones(1), "a": {"b": torch.zeros(1)}}, tmp_path / "twice.pt")
    assert_equal(exported(tmp_path / "twice.pt"), {"a.b": torch.ones(1), "a.b#2": torch.zeros(1)})


@pytest.mark.parametrize(
    ("save", "name"), [(save_file, "model.safetensors"), (torch.save, "pytorch_model.bin")]
)
def test_shards_in_a_hugging_face_cache(tensorbench, exported, tmp_path, save, name):
    entry = tmp_path / "models--a--b"
    snapshot = entry / "snapshots" / "abc"
    for folder in (snapshot, entry / "snapshots" / "other", entry / "blobs", entry / "refs"):
        folder.mkdir(parents=True)
    (entry / "refs" / "main").write_text("abc")

    def blob(name):
        target = entry / "blobs" / str(len(os.listdir(snapshot)))
        (snapshot / name).symlink_to(os.path.relpath(target, snapshot))
        return target

    weights = {"model.a": torch.randn(3), "model.b": torch.randn(2, 2)}
    shards = {key: name.replace(".", f"-0000{i + 1}-of-00002.") for i, key in enumerate(weights)}
    for key, shard in shards.items():
        save({key: weights[key]}, blob(shard))
    blob(name + ".index.json").write_text(json.dumps({"weight_map": shards}))
    blob("config.json").write_text('{"hidden_size": 2}')
    for path in (entry, snapshot):
        assert_equal(exported(path, "--weights-only"), weights)
        assert metadata(tensorbench.report("inspect", path))["config.hidden_size"] == 2


@pytest.mark.parametrize(
    "names",
    [
        ["ONLY ONE.PT"],
        ["model_100.pt", "model_9.pt", "model_20.pt", "best.pt", "optimizer_200.pt"],
        ["step10k.pt", "step9000.pt"],
        ["model_final.pt", "model_100.pt"],
        ["epoch=2-step=30-loss=0.15.ckpt", "epoch=1-step=20-loss=0.95.ckpt"],
        ["checkpoint-1000/pytorch_model.bin", "checkpoint-500/pytorch_model.bin"],
    ],
    ids=lambda names: names[0],
)
def test_the_latest_in_a_folder(tensorbench, tmp_path, names):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        torch.save({"name": name, "w": torch.ones(1)}, tmp_path / name)
    np.arange(999, dtype="uint16").tofile(tmp_path / "train_5000.bin")
    assert metadata(tensorbench.report("inspect", tmp_path))["name"] == names[0]
