"""Adapters and Trainer's folders, as PEFT and transformers write them."""

import json
import math
import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers
from support import rows


def tiny_llama():
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 12, "num_attention_heads": 2, "num_hidden_layers": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=20, **sizes))


def save_adapter(folder, config):
    base = tiny_llama()
    base.name_or_path = "someone/base"
    model = peft.get_peft_model(base, config)
    model.save_pretrained(folder, save_embedding_layers=False)
    return model


def change_config(folder, **changes):
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_rslora": True},
        {"rank_pattern": {"down_proj": 5}, "alpha_pattern": {r"^model\.layers\.1\..*": 1, "q_proj": 40}},
    ],
    ids=["plain", "rslora", "patterns"],
)
def test_an_adapters_updates_are_those_of_peft(tensorbench, tmp_path, options):
    targets = ["down_proj", "embed_tokens", "q_proj"]
    config = peft.LoraConfig(r=3, lora_alpha=12, target_modules=targets, init_lora_weights=False, **options)
    model = save_adapter(tmp_path, config)
    deltas = {
        name: layer.get_delta_weight("default").detach()
        for name, layer in model.base_model.model.named_modules()
        if isinstance(layer, peft.tuners.lora.LoraLayer)
    }
    report = tensorbench.report("inspect", tmp_path)
    settings = [report["summary"][f"adapter_{key}"] for key in ("base", "rank", "alpha", "targets")]
    assert settings == ["someone/base", 3, 12, targets] and not report["warnings"]
    assert "LoRA adapter of someone/base, with rank 3" in report["answer"]
    assert report["summary"]["parameters"] == model.get_nb_trainable_parameters()[0]
    updates = {row["module"]: row for row in rows(report, "adapter_updates")}
    assert updates.keys() == deltas.keys()
    for name, delta in deltas.items():
        expected = (float(delta.norm()), float(delta.square().mean().sqrt()))
        assert (updates[name]["norm"], updates[name]["rms"]) == pytest.approx(expected, rel=1e-5)
    layers = {row["layer"]: row["norm"] for row in rows(report, "layer_updates")}
    second = math.hypot(*(delta.norm() for name, delta in deltas.items() if ".1." in name))
    assert list(layers) == ["model.embed_tokens", "model.layers.0", "model.layers.1"]
    assert layers["model.layers.1"] == pytest.approx(second, rel=1e-5)


def test_an_untrained_adapter_is_called_so(tensorbench, tmp_path):
    save_adapter(tmp_path, peft.LoraConfig(r=2, use_dora=True))
    report = tensorbench.report("inspect", tmp_path)
    assert "DoRA adapter" in report["answer"] and "update is zero" in report["answer"]
    assert "only the low-rank part" in report["warnings"][0]


def test_factors_that_start_as_part_of_the_base_are_not_taken_for_training(tensorbench, tmp_path):
    save_adapter(tmp_path, peft.LoraConfig(r=2, init_lora_weights="pissa"))
    assert "not what training changed" in tensorbench.report("inspect", tmp_path)["warnings"][0]


def test_another_kind_of_adapter(tensorbench, tmp_path):
    save_adapter(tmp_path, peft.IA3Config(target_modules=["k_proj"], feedforward_modules=[]))
    assert (
        "PEFT adapter (IA3) of someone/base, on k_proj." in tensorbench.report("inspect", tmp_path)["answer"]
    )


@pytest.mark.parametrize("change", [{"r": 4}, {"lora_alpha": None}, {"alpha_pattern": {"(?P<x>q)": 1}}])
def test_an_update_of_unknown_scale_gets_no_figure(tensorbench, tmp_path, change):
    save_adapter(tmp_path, peft.LoraConfig(r=2, init_lora_weights=False))
    change_config(tmp_path, **change)
    report = tensorbench.report("inspect", tmp_path)
    assert {row["norm"] for row in rows(report, "adapter_updates")} == {None}
    assert "4 modules is not measured" in report["warnings"][0]


@pytest.fixture(scope="module")
def trainer(tmp_path_factory):
    model = tiny_llama()
    data = [{"input_ids": ids, "labels": ids} for ids in torch.randint(20, (4, 6))]
    steps = {"max_steps": 10, "save_steps": 2, "logging_steps": 1, "eval_steps": 4, "eval_strategy": "steps"}
    arguments = transformers.TrainingArguments(
        tmp_path_factory.mktemp("run"), learning_rate=0.01, use_cpu=True, disable_tqdm=True, **steps
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=data, eval_dataset=data)
    trainer.train()
    return trainer


def logged(trainer, metric, last_step):
    history = trainer.state.log_history
    return [(each["step"], each[metric]) for each in history if metric in each and each["step"] <= last_step]


def test_a_trainers_checkpoint(tensorbench, trainer):
    folder = Path(trainer.args.output_dir) / "checkpoint-8"
    report = tensorbench.report("inspect", folder)
    summary, count = report["summary"], trainer.model.num_parameters()
    assert (summary["step"], summary["planned_steps"], summary["parameters"]) == (8, 10, count)
    for metric in ("loss", "eval_loss"):
        curve = [(row["step"], row["loss"]) for row in rows(report, "loss_curve") if row["metric"] == metric]
        assert curve == logged(trainer, metric, 8) and summary[f"last_{metric}"] == curve[-1][1]
    rates = [(x["step"], x["value"]) for x in rows(report, "training_log") if x["metric"] == "learning_rate"]
    assert rates == logged(trainer, "learning_rate", 8)
    state = {row["name"]: row["elements"] for row in rows(report, "optimizer_state")}
    assert state == {"exp_avg": count, "exp_avg_sq": count, "step": summary["tensor_count"]}
    assert summary["optimizer_bytes"] == 4 * sum(state.values())
    groups = torch.load(folder / "optimizer.pt")["param_groups"]
    assert dict(report["tables"]["metadata"]["rows"])["optimizer.param_groups.0.lr"] == groups[0]["lr"]
    assert "LlamaForCausalLM, with 2 layers of width 8. Training is at step 8 of 10" in report["answer"]
    assert any(chart["table"] == "loss_curve" for chart in report["charts"]) and not report["warnings"]
    assert "overwritten" in tensorbench.refusal("inspect", folder, "--json", folder / "trainer_state.json")


def test_a_runs_folder_gives_its_latest_checkpoint(tensorbench, trainer, tmp_path):
    folder = shutil.copytree(trainer.args.output_dir, tmp_path / "run")
    assert tensorbench.report("inspect", folder)["summary"]["step"] == 10
    trainer.save_model(folder)
    assert (
        "latest checkpoint, checkpoint-10, is at step 10" in tensorbench.report("inspect", folder)["answer"]
    )


@pytest.mark.parametrize(
    ("name", "kept"), [("optimizer.pt", "step"), ("trainer_state.json", "optimizer_bytes")]
)
def test_an_interrupted_save_still_shows_the_rest(tensorbench, trainer, tmp_path, name, kept):
    folder = shutil.copytree(Path(trainer.args.output_dir) / "checkpoint-2", tmp_path / "checkpoint-2")
    (folder / name).write_bytes((folder / name).read_bytes()[:300])
    report = tensorbench.report("inspect", folder)
    assert name in report["warnings"][0] and report["summary"][kept] > 0


def test_a_bare_state_dict_is_named_by_its_tensors(tensorbench, tmp_path):
    torch.save(tiny_llama().state_dict(), tmp_path / "a.pt")
    torch.save({"w": torch.ones(1)}, tmp_path / "b.pt")
    assert (
        "names, the architecture is Llama-style" in tensorbench.report("inspect", tmp_path / "a.pt")["answer"]
    )
    assert tensorbench.report("inspect", tmp_path / "b.pt")["summary"]["architecture"] is None


def test_a_comparison_prints_only_what_changed(tensorbench, tmp_path):
    weights = tiny_llama().state_dict()
    torch.save({"model": weights, "step": 1, "seed": 3}, tmp_path / "a.pt")
    weights["model.layers.1.mlp.up_proj.weight"] += 1
    del weights["model.norm.weight"]
    torch.save({"model": weights, "step": 2, "seed": 3}, tmp_path / "b.pt")
    command = ["inspect", tmp_path / "a.pt", "--compare", tmp_path / "b.pt"]
    printed = tensorbench.run(*command).stdout
    named = [line.split()[0] for line in printed.splitlines() if ".weight" in line]
    assert named == ["model.layers.1.mlp.up_proj.weight", "model.norm.weight"]
    assert "step" in printed and "seed" not in printed
    assert len(rows(tensorbench.report(*command), "differences")) == len(weights) + 1
