"""`tree --tasks`, in local processes and on a real Slurm of three nodes, against one process and NumPy."""

import json
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy
import pytest
from contraction.samples import QUICK, lattice, network_file
from job.servers import LOOPBACK, slurm_cluster, slurm_output, ssh_server
from support import HAS_LIBTORCH, PROGRAM, RESOURCES, rows, wait_until

needs_libtorch = pytest.mark.skipif(not HAS_LIBTORCH, reason="needs LibTorch")
CPU = "--threads", 1, "--device", "cpu"


@pytest.fixture(scope="module")
def config():
    # Short, because the path of a Unix socket is limited to about a hundred bytes.
    with tempfile.TemporaryDirectory() as name, slurm_cluster(Path(name), nodes=3) as path:
        yield path


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    """A private data folder, which still has LibTorch. Gives the records of slices."""
    shared = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local" / "share"), "tensorbench")
    (tmp_path / "data" / "tensorbench").mkdir(parents=True)
    for entry in shared.glob("*"):
        if entry.name != "slices":
            (tmp_path / "data" / "tensorbench" / entry.name).symlink_to(entry)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return lambda: list((tmp_path / "data" / "tensorbench" / "slices").glob("*.json"))


@pytest.fixture
def cluster(config, tmp_path, monkeypatch):
    """Defines the target `far`, and gives the flags that choose it."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("SLURM_CONF", str(config))
    (tmp_path / "tensorbench").mkdir()

    def define(partition="exclusive", **more):
        target = {"program": str(PROGRAM), "srun_options": [f"--partition={partition}"], **more}
        (tmp_path / "tensorbench" / "targets.yaml").write_text(json.dumps({"far": target}))
        return "--on", "far"

    yield define
    wait_until(lambda: not slurm_output(config, "squeue", "-h"))


def value_of(report):
    return complex(report["summary"]["result_real"], report["summary"]["result_imaginary"])


def start(*arguments):
    command = [PROGRAM, "tree", *map(str, arguments), "--json", "-"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def unfinished(record):
    return sum(count for _, count in json.loads(record.read_text())["ledger"]["unfinished"])


@pytest.fixture
def long_contraction(tmp_path):
    """A ring of matrices in 16,384 slices, which take a few seconds in all. Gives its flags and its value."""
    ring = [[f"i{at}", f"i{(at + 1) % 28}"] for at in range(28)]
    network = ring, [], {term[0]: 2 for term in ring}
    matrices = numpy.random.default_rng(0).uniform(0.2, 1, (28, 2, 2))
    numpy.savez(tmp_path / "values.npz", *matrices)
    path = network_file(tmp_path, network, sliced=[f"i{at}" for at in range(14)])
    return (path, "--tensors", tmp_path / "values.npz", *CPU), numpy.trace(numpy.linalg.multi_dot(matrices))


def test_the_search_keeps_the_best_tree_of_its_tasks(tensorbench, cluster, tmp_path):
    """Four tasks on three nodes, so that one waits in the queue."""
    search = "tree", network_file(tmp_path, lattice(12, 12)), "--moves", "300k", "--max-width", 9
    alone = [tensorbench.report(*search, "--seed", seed) for seed in range(5, 9)]
    report = tensorbench.report(*search, "--seed", 5, "--tasks", 4, *cluster())
    costs = [each["summary"]["log10_flops"] for each in alone]
    tasks = rows(report, "search_tasks")
    assert [task["log10_flops"] for task in tasks] == pytest.approx(costs)
    assert report["summary"]["log10_flops"] == min(costs) < max(costs)
    assert len({task["slurm_job"] for task in tasks}) == 4 and len({task["node"] for task in tasks}) > 1
    assert report["warnings"] == []


@needs_libtorch
def test_a_circuit_is_searched_and_contracted_behind_ssh(tensorbench, cluster, config, tmp_path):
    circuit = "tree", RESOURCES / "examples" / "tree" / "qaoa.qasm", "--bitstring", "01" * 8, "--contract"
    expected = value_of(tensorbench.report(*circuit, *QUICK))
    environment = {"SLURM_CONF": config, "XDG_DATA_HOME": os.environ["XDG_DATA_HOME"]}
    with ssh_server(tmp_path, environment) as options:
        flags = "--optimize", 0.1, "--minimize", "time", "--tasks", 2, *CPU
        report = tensorbench.report(*circuit, *flags, *cluster(host=LOOPBACK, ssh_options=options))
    assert value_of(report) == pytest.approx(expected, rel=1e-9)
    assert sum(task["slices"] for task in rows(report, "tasks")) == report["summary"]["slices"] >= 2
    assert "a task's CPU" in report["summary"]["predicted_for"] and report["warnings"] == []


@needs_libtorch
def test_local_tasks_assemble_a_sliced_output(tensorbench, tmp_path, records):
    import safetensors.numpy

    arrays = [numpy.random.default_rng(0).normal(size=shape) for shape in ((5, 3), (3, 4, 2), (2, 7))]
    numpy.savez(tmp_path / "values.npz", *arrays)
    network = ["ab", "bcd", "de"], "eac", dict(zip("abcde", (5, 3, 4, 2, 7), strict=True))
    path = network_file(
        tmp_path, ([list(term) for term in network[0]], list(network[1]), network[2]), sliced=["a", "d"]
    )
    result = tmp_path / "result.safetensors"
    tensorbench.run(
        "tree", path, "--tensors", tmp_path / "values.npz", "--save-result", result, "--tasks", 2, *CPU
    )
    assert safetensors.numpy.load_file(result)["result"] == pytest.approx(
        numpy.einsum("ab,bcd,de->eac", *arrays)
    )
    assert records() == []


@needs_libtorch
def test_the_others_finish_the_slices_of_a_killed_task(cluster, config, records, long_contraction):
    flags, expected = long_contraction
    with start(*flags, "--tasks", 2, *cluster()) as program:
        started = (re.search(r"as Slurm job (\d+)", line) for line in program.stderr)
        job = next(found for found in started if found)[1]
        wait_until(lambda: records() and unfinished(records()[0]) < 1 << 14)
        slurm_output(config, "scancel", "--signal=KILL", job)
        report = json.loads(program.stdout.read())
    assert program.returncode == 0
    assert value_of(report) == pytest.approx(expected, rel=1e-12)
    assert [task["slurm_job"] for task in rows(report, "tasks") if task["lost"]] == [job]
    assert sum(task["slices"] for task in rows(report, "tasks")) == 1 << 14


@needs_libtorch
def test_the_same_command_continues_after_every_task_is_ended(
    tensorbench, cluster, config, records, long_contraction
):
    """scancel sends the signals that a time limit does."""
    flags, expected = long_contraction
    with start(*flags, "--tasks", 1, *cluster()) as program:
        wait_until(lambda: records() and unfinished(records()[0]) < 1 << 14)
        slurm_output(config, "scancel", "--name=tensorbench")
        report = json.loads(program.communicate()[0])
    assert program.returncode == 3 and "run the same command again" in report["error"]
    (record,) = records()
    kept, left = record.read_text(), unfinished(record)

    record.write_text(kept.replace('"unfinished":[', '"unfinished":[[5,1000000],'))
    assert f"{record}: this record of finished slices is damaged" in tensorbench.refusal(
        "tree", *flags, "--tasks", 1
    )
    record.write_text(kept)
    report = tensorbench.report("tree", *flags, "--tasks", 2, "--on", "far")
    assert value_of(report) == pytest.approx(expected, rel=1e-12)
    assert sum(task["slices"] for task in rows(report, "tasks")) == left
    assert report["summary"]["slices_resumed"] == (1 << 14) - left > 0
    assert records() == []


@needs_libtorch
def test_a_record_serves_only_its_own_values(tensorbench, tmp_path, records, long_contraction):
    flags, _ = long_contraction
    with start(*flags, "--tasks", 1) as program:
        wait_until(lambda: records() and unfinished(records()[0]) < 1 << 14)
        program.send_signal(signal.SIGINT)
        program.communicate()
    assert program.returncode == 130
    numpy.savez(tmp_path / "values.npz", *numpy.ones((28, 2, 2)))
    assert value_of(tensorbench.report("tree", *flags, "--tasks", 1)) == 2**28
    assert len(records()) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_queued_tasks_leave_the_queue_with_their_caller(cluster, config, tmp_path, stop):
    with start(
        network_file(tmp_path, lattice(6, 6)), "--optimize", 9, "--tasks", 2, *cluster("closed")
    ) as program:
        try:
            wait_until(lambda: len(slurm_output(config, "squeue", "-h").splitlines()) == 2)
        finally:
            program.send_signal(stop)
        program.communicate()
    wait_until(lambda: not slurm_output(config, "squeue", "-h"))


def test_tasks_that_cannot_start_say_why(tensorbench, cluster, tmp_path):
    search = "tree", network_file(tmp_path, lattice(6, 6)), "--optimize", 9, "--tasks", 2
    message = tensorbench.run(*search, *cluster("nowhere"), "--quiet", status=3).stderr
    assert "invalid partition" in message.lower() and "Every task" in message


@needs_libtorch
def test_what_tasks_cannot_do_is_refused(tensorbench):
    outer = "tree", "--equation", "a,b->ab", "--tasks", 2, "--contract", "--shapes"
    assert "without --tasks" in tensorbench.refusal(*outer, 2000, 2000)
    assert "--time measures one device" in tensorbench.refusal(*outer, 2, 2, "--time")
    assert "--max-memory" in tensorbench.refusal(*outer, 1000, 1000, "--memory-limit", "1MiB")
