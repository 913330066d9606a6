"""What counts as a parameter, against PyTorch's own count, and which files are taken."""

import json
import os
import random

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support import rows


def trained(optimizer_class, **settings):
    net = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
    optimizer = optimizer_class(net.parameters(), lr=0.1, **settings)
    loss = net(torch.ones(3)).sum()
    loss.backward()
    optimizer.step()
    return net, optimizer, loss.detach()


def count(*nets):
    return sum(parameter.numel() for net in nets for parameter in net.parameters())


@pytest.mark.parametrize("nested", [False, True])
def test_optimizer_state_is_known_under_any_key(tensorbench, tmp_path, nested):
    first, adam, loss = trained(torch.optim.Adam)
    second, adagrad, _ = trained(torch.optim.Adagrad)
    saved = {"g": first.state_dict(), "d": second.state_dict(), "a": adam.state_dict(), "b": [adagrad]}
    torch.save({"run": saved} if nested else saved | {"loss": loss}, tmp_path / "gan.pt")
    report = tensorbench.report("inspect", tmp_path / "gan.pt", "--weights-only")
    assert report["summary"]["parameters"] == count(first, second)
    assert [row["path"] for row in rows(report, "tensors")] == [
        f"{net}.{name}" for net in "gd" for name in first.state_dict()
    ]


def test_optimizer_state_is_known_after_an_export(tensorbench, tmp_path):
    net, adam, _ = trained(torch.optim.Adam)
    torch.save({"g": net.state_dict(), "a": adam.state_dict()}, tmp_path / "run.pt")
    tensorbench.run("inspect", tmp_path / "run.pt", "--export", tmp_path / "run.safetensors")
    assert tensorbench.report("inspect", tmp_path / "run.safetensors")["summary"]["parameters"] == count(net)


def test_a_trainers_state_files_hold_no_parameters(tensorbench, tmp_path):
    generators = {"python": random.getstate(), "numpy": np.random.get_state(), "cpu": torch.get_rng_state()}
    for state in (trained(torch.optim.Adagrad)[1].state_dict(), generators):
        torch.save(state, tmp_path / "state.pt")
        report = tensorbench.report("inspect", tmp_path / "state.pt")
        assert report["summary"]["parameters"] == 0 and "no parameters" in report["answer"]


@pytest.mark.parametrize(
    ("config", "change", "parameters"),
    [
        ({"tie_word_embeddings": True}, 0, 40),
        ({}, 0, 40),
        ({"tie_word_embeddings": False}, 0, 80),
        ({}, 1, 80),
    ],
)
def test_a_tied_head_that_is_stored_twice_counts_once(tensorbench, tmp_path, config, change, parameters):
    table = torch.randn(10, 4)
    head = table.clone()
    head[-1, -1] += change
    save_file({"model.embed_tokens.weight": table, "lm_head.weight": head}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(config))
    report = tensorbench.report("inspect", tmp_path)
    assert report["summary"]["parameters"] == parameters
    assert ("exact copy" in str(report["warnings"])) == (parameters == 40)


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("mixed", [False, True])
def test_numpy_weights_are_tensors(tensorbench, tmp_path, protocol, mixed):
    values = np.random.default_rng(0).normal(size=(40, 50))
    arrays = {
        "fc.weight" if mixed else "kernel": values.astype("float32"),
        "transposed": np.asfortranarray(values.astype("float16")),
        "big_endian": values.astype(">f8"),
        "steps": np.arange(3),
    }
    tensors = {"scale": torch.ones(2)} if mixed else {}
    torch.save({"model": arrays | tensors}, tmp_path / "model.pth", pickle_protocol=protocol)
    export = tmp_path / "out.safetensors"
    report = tensorbench.report("inspect", tmp_path / "model.pth", "--weights-only", "--export", export)
    tensors |= {name: torch.tensor(a.astype(a.dtype.newbyteorder("="))) for name, a in arrays.items()}
    torch.testing.assert_close(load_file(export), tensors, rtol=0, atol=0)
    assert report["summary"]["parameters"] == sum(tensor.numel() for tensor in tensors.values())


def test_a_comparison_in_which_nothing_pairs_says_so(tensorbench, tmp_path):
    for name in "ab":
        save_file({name: torch.ones(2)}, tmp_path / name)
    report = tensorbench.report("inspect", tmp_path / "a", "--compare", tmp_path / "b")
    assert (report["summary"]["changed_tensors"], report["summary"]["unmatched_tensors"]) == (None, 2)
    assert "Nothing could be compared" in report["answer"] and "'b' [2]" in report["warnings"][0]


@pytest.mark.parametrize("text", ["[1, 2]", "{broken: [", "", '{"theme": "dark"}'])
def test_a_config_beside_a_single_file_is_named_and_never_fatal(tensorbench, tmp_path, text):
    torch.save({"w": torch.ones(2)}, tmp_path / "x.pt")
    (tmp_path / "config.json").write_text(text)
    report = tensorbench.report("inspect", tmp_path / "x.pt")
    assert report["summary"]["parameters"] == 2 and "config.json" in report["warnings"][0]


def test_a_files_own_config_wins_over_one_beside_it(tensorbench, tmp_path):
    save_file({"w": torch.ones(2)}, tmp_path / "x.safetensors", {"config": '{"width": 2}'})
    (tmp_path / "config.json").write_text('{"width": 3}')
    report = tensorbench.report("inspect", tmp_path / "x.safetensors")
    assert (report["tables"]["metadata"]["rows"], report["warnings"]) == ([["config.width", 2]], [])


@pytest.mark.parametrize(
    ("taken", "other", "later", "is_named"),
    [
        ("model.safetensors", "pytorch_model.bin", 0, True),
        ("model.safetensors", "step_900.pt", 100, True),
        ("model.safetensors", "checkpoint-900/pytorch_model.bin", 100, True),
        ("model.safetensors", "checkpoint-900/pytorch_model.bin", -100, False),
        ("model.safetensors", "optimizer.pt", 100, False),
        ("model_final.pt", "model_900.pt", 100, True),
    ],
)
def test_other_weights_that_may_be_newer_are_named(tensorbench, tmp_path, taken, other, later, is_named):
    for name, time in ((taken, 1000), (other, 1000 + later)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (save_file if name.endswith("safetensors") else torch.save)({"w": torch.ones(1)}, tmp_path / name)
        os.utime(tmp_path / name.split("/")[0], (time, time))
    report = tensorbench.report("inspect", tmp_path)
    assert report["summary"]["file"] == str(tmp_path / taken)
    named = [taken in text and other.split("/")[0] in text for text in report["warnings"]]
    assert named == [True] * is_named
