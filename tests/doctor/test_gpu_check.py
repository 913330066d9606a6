"""`doctor --gpu`: for real on the CPU, and on a stand-in card that has each fault in turn."""

import json
import os
import shlex
import signal
import subprocess

import pytest
from mock_driver import A100, MISMATCH, T4, V100, mock_driver
from support import HAS_LIBTORCH, HAS_WINDOW, is_running, rows, wait_until


def endings(report):
    return {check["name"]: check["ending"] for check in rows(report, "checks")}


def check_named(report, name):
    return next(check for check in rows(report, "checks") if check["name"] == name)


@pytest.mark.skipif(not HAS_LIBTORCH, reason="needs LibTorch")
def test_every_check_passes_on_the_cpu(tensorbench, tmp_path):
    saved = tmp_path / "report.json"
    output = tensorbench.run(
        "doctor", "--gpu", "--device", "cpu", "--time-limit", 800, "--json", saved
    ).stdout
    report = json.loads(saved.read_text())
    names = tensorbench.run("complete", "doctor", "--checks").stdout.split()
    assert endings(report) == dict.fromkeys(names, "passed")
    assert report["answer"].endswith("passed on the CPU. No GPU was tested.")
    assert "transformers" in report["environment"]["python"]
    peaks = [figure for figure in rows(report, "figures") if figure["figure"] == "allocated bytes"]
    for engine, recipes in (("python", 3), ("native", 4)):  # Each recipe has reached the tool.
        assert len({figure["value"] for figure in peaks if figure["check"].startswith(engine)}) == recipes
    assert tensorbench.run("report", saved).stdout == output
    if HAS_WINDOW:
        tensorbench.run("report", saved, "--pdf", tmp_path / "report.pdf")
        assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_a_healthy_card_passes_and_gets_every_job(card):
    report = card.report("--device", "cuda:1", cards=(T4, A100), memory=40326)
    assert set(endings(report).values()) == {"passed"}
    assert report["answer"] == "All 16 checks that ran passed on the NVIDIA A100-SXM4-40GB (cuda:1)."
    assert report["environment"]["driver"].startswith("580.95.05")
    assert "CUDA" in report["environment"]["libtorch"]
    assert (report["summary"]["card_bytes"], report["summary"]["context_bytes"]) == (40326 << 20, 450 << 20)
    elsewhere = [job["tool"] for job in card.jobs() if job["parameters"]["device"] != "cuda:1"]
    assert sorted(elsewhere) == ["eval", "eval", "tree"]  # The CPU's results, to compare with.
    assert not card.cards_file.exists()


def test_passing_over_a_card_is_warned_of(card):
    report = card.report("--checks", "setup", cards=(V100, A100))
    (warning,) = report["warnings"]
    assert report["environment"]["device"] == "cuda:1"
    assert V100[0] in warning and "no kernels" in warning and "TENSORBENCH_PYTHON=" in warning


def test_a_card_without_bf16_gets_fp16(card):
    report = card.report(cards=(T4,))
    skipped = [name for name, ending in endings(report).items() if ending != "passed"]
    assert skipped == ["native-amp", "native-bf16"] and report["summary"]["checks_skipped"] == 2
    assert {job["parameters"].get("precision") for job in card.jobs()} == {None, "fp32", "amp-fp16", "fp16"}


def test_the_native_jobs_suit_a_card_of_4_gb(card, tensorbench):
    card.run("--checks", "native-oom,native-fp32,native-checkpointing,native-amp,native-bf16")
    for job in (job["parameters"] for job in card.jobs() if job["tool"] == "batch"):
        (card.folder / "job.json").write_text(
            json.dumps(
                {"tool": "batch", "parameters": job | {"target": "h100", "mode": None, "memory_limit": None}}
            )
        )
        needed = tensorbench.report("run", card.folder / "job.json")["summary"]["reserved_bytes"]
        if not job["memory_limit"]:
            assert 512 << 20 < needed < 1 << 30
        elif job["batches"] == [2]:
            assert needed < job["memory_limit"] - (1 << 30)  # Beside the largest context that batch assumes.
        else:
            assert needed > 1.5 * job["memory_limit"]


def fault(tool, name):
    return {"faulty_tool": tool, "fault": name}


FAULTS = [
    ("kernel", fault("doctor", "wrong value"), "wrong", "1 of the 9216 values"),
    ("kernel", fault("doctor", "on the cpu"), "wrong", "ran on cpu"),
    ("kernel", fault("doctor", "full"), "could not run", "ran out of memory"),
    ("kernel", fault("doctor", "crash"), "crashed", "illegal instruction"),
    ("native-fp32", {"peak_bytes": 1.011}, "wrong", "Out of bounds: allocated bytes"),
    ("native-checkpointing", {"peak_bytes": 0.989}, "wrong", "predicted -1.10% (bound 1%)"),
    ("native-amp", {"reserved_bytes": 0.82}, "wrong", "Out of bounds: reserved bytes"),
    ("native-bf16", fault("batch", "on the cpu"), "wrong", "batch ran on cpu"),
    ("native-fp32", fault("batch", "no trial"), "wrong", "0 measured trials"),
    ("native-fp32", fault("batch", "does not fit"), "wrong", "did not fit"),
    ("native-fp32", fault("batch", "full"), "could not run", "needs 700 MiB, and 500 MiB is free"),
    ("python-fp32", fault("batch", "other engine"), "wrong", "used the native engine"),
    ("python-amp", fault("batch", "extrapolated"), "wrong", "could not be traced"),
    ("python-lora", fault("batch", "refusal"), "could not run", "needs a library"),
    ("native-oom", fault("batch", "no out of memory"), "wrong", "ran to its end"),
    ("native-oom", fault("batch", "limit not enforced"), "wrong", "ran to its end"),
    ("native-oom", fault("batch", "killed"), "wrong", "did not run out of the card's memory"),
    ("python-oom", fault("batch", "does not fit"), "wrong", "batch 2 did not fit either"),
    ("python-oom", fault("batch", "crash"), "crashed", "signal 9"),
    ("native-loss", {"val_loss": 1.20002}, "wrong", "Out of bounds: loss"),
    ("python-loss", {"val_loss": "nan"}, "wrong", "Out of bounds: loss"),
    ("python-loss", fault("eval", "silence"), "wrong", "lacks a figure"),
    ("overfit", {"final_loss": 2.7}, "wrong", "Out of bounds: final loss"),
    ("embedding", fault("embed", "own check"), "wrong", "own check failed"),
    ("embedding", fault("embed", "fallback kernel"), "wrong", "used the avx2 kernel"),
    ("embedding", fault("embed", "not compared"), "wrong", "int2 tables was not compared"),
    ("embedding", fault("embed", "wrong rival"), "wrong", "output of pytorch differs"),
    ("contraction", {"result_imaginary": 0.6}, "wrong", "Out of bounds: value"),
    ("contraction", {"relative_error": 2e-4}, "wrong", "Out of bounds: error against einsum"),
]


@pytest.mark.parametrize(("name", "flaw", "ending", "words"), FAULTS, ids=[f"{f[0]}: {f[3]}" for f in FAULTS])
def test_a_fault_fails_its_check_and_no_other(card, name, flaw, ending, words):
    other = "overfit" if name == "contraction" else "contraction"
    report = card.report("--checks", name, other, "--jobs", 1, status=1, **flaw)
    assert endings(report) == {"setup": "passed", "kernel": "passed", other: "passed", name: ending}
    check = check_named(report, name)
    assert check["result"] == "fail" and words in check["evidence"]
    assert check["repeat"] == f"tensorbench doctor --gpu --device cuda:0 --checks {name}"
    assert report["status"] == "check_failed" and check["repeat"] in report["text"]


def test_the_errors_that_an_h100_gave_pass(card):
    flags = ["--checks", "native-amp", "native-loss", "contraction"]
    card.run(*flags, peak_bytes=1.0004, reserved_bytes=1.017, val_loss=1.2 + 3e-8, result_imaginary=-0.60001)


def test_a_failed_check_is_repeated_by_its_command_and_by_its_report(card):
    saved = card.folder / "report.json"
    output = card.run("--checks", "overfit", "--json", saved, status=1, final_loss=2.7).stdout
    assert "It ran: tensorbench overfit --engine native --device cuda:0" in output
    repeat = shlex.split(check_named(json.loads(saved.read_text()), "overfit")["repeat"])[1:]
    for command in (repeat, ["run", saved]):
        again = card.program.report(*command, status=1, env=card.environment(final_loss=2.7))
        assert endings(again) == {"setup": "passed", "kernel": "passed", "overfit": "wrong"}


def test_a_hanging_check_is_stopped(card):
    report = card.report("--checks", "overfit", "--time-limit", 2, status=1, **fault("overfit", "hang"))
    # On a slow machine the limit may end the other checks too, but they are still run.
    assert list(endings(report)) == ["setup", "kernel", "overfit"]
    assert endings(report)["overfit"] == "timed out"
    assert "no result in 2 s" in check_named(report, "overfit")["evidence"]


def test_an_interrupt_keeps_the_findings_and_ends_the_jobs(card):
    environment = {**os.environ, **card.environment(**fault("overfit", "hang"))}
    command = [card.program.program, "doctor", "--gpu", "--checks", "overfit", "--save-card", "--json", "-"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        hanging = card.folder / "hanging"
        wait_until(lambda: hanging.exists() and hanging.read_text())
        process.send_signal(signal.SIGINT)
        report = json.load(process.stdout)
    assert process.returncode == 130 and list(endings(report)) == ["setup", "kernel"]
    assert not card.cards_file.exists()
    wait_until(lambda: not is_running(int(hanging.read_text())))


@pytest.mark.parametrize(
    "crowded",
    [{"is_exclusive": True}, {"memory": 3700}, {"others": 21000}, fault("doctor", "crash")],
    ids=str,
)
def test_checks_run_one_at_a_time_where_the_card_has_no_room_for_more(card, crowded):
    assert card.report("--checks", "kernel", status=(0, 1), **crowded)["summary"]["jobs"] == 1


def test_settings_that_would_break_the_bounds_are_left_out(card):
    report = card.report(
        "--checks", "native-fp32", env={"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
    )
    assert "without PYTORCH_CUDA_ALLOC_CONF" in report["warnings"][0]
    assert "expandable_segments:True (not used)" in report["environment"]["variables"]
    assert not any("PYTORCH_CUDA_ALLOC_CONF" in job["environment"] for job in card.jobs())


def test_the_report_names_neither_the_user_nor_a_secret(card):
    private = {"HOME": "/home/ada", "USER": "ada", "HF_TOKEN": "hf_0123456789"}
    words = "/home/ada/x.py, /scratch/ada/venv, /opt/adam, hf_0123456789, https://ada:sesame@proxy.example/a"
    report = card.report(
        "--checks", "overfit", status=1, env=private, last_words=words, **fault("overfit", "crash")
    )
    kept = "~/x.py, /scratch/USER/venv, /opt/adam, $HF_TOKEN, https://proxy.example/a"
    assert kept in check_named(report, "overfit")["evidence"] and "Log: " + kept in report["text"]
    assert not any(word in json.dumps(report) for word in ("ada/", "hf_0", "sesame"))
    assert report["environment"]["host"] is None


@pytest.mark.parametrize(
    ("machine", "flags", "words"),
    [
        ({"cards": []}, [], "no NVIDIA GPU"),
        ({"env": {"MOCK_CUDA_STATUS": str(MISMATCH)}}, [], "restart the machine"),
        ({"env": {"CUDA_VISIBLE_DEVICES": ""}}, [], "Unset it"),
        ({}, ["--device", "cuda:1"], "There is no cuda:1"),
    ],
    ids=["no card", "broken driver", "hidden", "wrong number"],
)
def test_without_a_usable_gpu_it_says_why_and_runs_nothing(card, machine, flags, words):
    report = card.report(*flags, status=1, **machine)
    assert endings(report) == {"setup": "could not run"}
    assert report["answer"].startswith("No GPU could be tested.") and words in report["answer"]
    assert words in report["error"]


def test_a_driver_that_is_too_old_gets_its_remedy(card):
    report = card.report("--checks", "setup", status=1, driver=470)
    assert endings(report)["setup"] == "could not run"
    assert "the driver is 470.256.02" in report["answer"] and "bug" not in report["answer"]


def test_real_jobs_never_pass_on_the_cpu_when_cuda_does_not_start(tensorbench, monkeypatch):
    """The mock driver lists a card, and can run nothing."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    flags = ["--checks", "native-fp32", "embedding", "contraction"]
    report = tensorbench.report("doctor", "--gpu", *flags, status=1, env=mock_driver(580, T4))
    assert [check["result"] for check in rows(report, "checks")][1:] == 4 * ["fail"]


def test_flags_are_checked(tensorbench):
    assert "Add --gpu" in tensorbench.refusal("doctor", "--device", "cuda")
    assert "not a device" in tensorbench.refusal("doctor", "--gpu", "--device", "tpu")
    assert "Leave one out" in tensorbench.refusal("doctor", "--gpu", "--device", "cpu", "--save-card")
    assert "--save-card" in tensorbench.run("complete", "doctor").stdout
    assert tensorbench.run("complete").stdout.split().count("doctor") == 1
