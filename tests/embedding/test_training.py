"""embed --train: the updated tables against PyTorch and FBGEMM, the race, and what is refused."""

import json
import statistics
import venv

import pytest
import torch
from safetensors.torch import save_file
from support import rows

OPTIMIZERS = ["sgd", "rowwise-adagrad"]
DTYPES = {"fp32": torch.float32, "fp16": torch.float16}
RATE, EPSILON = 0.01, 1e-8
# Rows, width and bag size. Some tables have fewer rows than lookups, and some far more.
SHAPES = [[3, 16, 9], [40, 8, 5], [900, 32, 30], [70000, 4, 3], [300, 128, 7], [50, 100, 6], [700, 64, 2]]
ODD_SHAPES = [*SHAPES, [30, 1, 4], [5000, 3, 9], [200, 269, 3]]


def table_of(saved, name, precision):
    return saved[name].view(DTYPES[precision])


def pytorch_step(saved, table, precision, pooling, optimizer):
    """A table and its state after the saved step, by autograd in double precision."""
    tables = [table_of(saved, f"tables.{number}", precision) for number in range(table + 1)]
    first_column = sum(earlier.shape[1] for earlier in tables[:-1])
    columns = slice(first_column, first_column + tables[-1].shape[1])
    batch = len(saved["gradient"])
    offsets = saved["offsets"][table * batch : (table + 1) * batch + 1].long()
    positions = slice(offsets[0], offsets[-1])
    weights = saved["weights"][positions].double() if "weights" in saved else None

    values = tables[-1].double().requires_grad_()
    output = torch.nn.functional.embedding_bag(
        saved["indices"][positions].long(),
        values,
        offsets - offsets[0],
        mode=pooling if weights is None else "sum",
        per_sample_weights=weights,
        include_last_offset=True,
    )
    if weights is not None and pooling == "mean":  # PyTorch takes weights only in a sum.
        output = output / offsets.diff().clamp(min=1)[:, None]
    torch.testing.assert_close(saved["output"][:, columns].double(), output.detach(), rtol=1e-5, atol=1e-4)
    output.backward(saved["gradient"][:, columns].double())
    if optimizer == "sgd":
        torch.optim.SGD([values], lr=RATE).step()
        return values.detach(), None

    # PyTorch's Adagrad has a state for each value. It is row-wise if all in a row end with their mean.
    squares = values.grad.square()
    adagrad = torch.optim.Adagrad([values], lr=RATE, eps=EPSILON)
    state = adagrad.state[values]["sum"]
    state.copy_(saved[f"states.{table}"][:, None] + squares.mean(1, keepdim=True) - squares)
    adagrad.step()
    return values.detach(), state[:, 0]


def assert_equals_pytorch(saved, table_count, precision, pooling, optimizer):
    for table in range(table_count):
        expected, state = pytorch_step(saved, table, precision, pooling, optimizer)
        before = table_of(saved, f"tables.{table}", precision)
        updated = table_of(saved, f"updated_tables.{table}", precision)
        half_a_unit = torch.finfo(DTYPES[precision]).eps / 2
        torch.testing.assert_close(updated.double(), expected, rtol=half_a_unit, atol=1e-6)
        unused = (expected == before).all(1)
        assert torch.equal(updated[unused], before[unused])
        if state is not None:
            torch.testing.assert_close(saved[f"updated_states.{table}"].double(), state, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("precision", DTYPES)
@pytest.mark.parametrize(
    ("pooling", "flags"),
    [
        ("sum", []),
        ("mean", ["--threads", 3, "--alpha", 1.2]),
        ("sum", ["--weighted", "--kernel", "portable"]),
        ("mean", ["--weighted"]),
    ],
)
def test_updated_tables_equal_pytorchs(sample, optimizer, precision, pooling, flags):
    settings = ["--optimizer", optimizer, "--weights-precision", precision, "--pooling", pooling]
    saved = sample(ODD_SHAPES, "--train", "--batch-size", 24, *settings, *flags)
    for table in range(len(ODD_SHAPES)):
        assert not torch.equal(saved[f"tables.{table}"], saved[f"updated_tables.{table}"])
    assert optimizer == "sgd" or saved["states.0"].min() > 0
    assert_equals_pytorch(saved, len(ODD_SHAPES), precision, pooling, optimizer)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("precision", DTYPES)
@pytest.mark.parametrize(("pooling", "flags"), [("sum", ["--weighted"]), ("mean", ["--threads", 2])])
def test_updated_tables_equal_fbgemms(sample, optimizer, precision, pooling, flags):
    fbgemm = pytest.importorskip("fbgemm_gpu.split_table_batched_embeddings_ops_training")
    settings = ["--optimizer", optimizer, "--weights-precision", precision, "--pooling", pooling]
    saved = sample(SHAPES, "--train", "--batch-size", 24, *settings, *flags)
    # The rate, epsilon and stochastic rounding keep their defaults. The last has no effect on a CPU.
    operator = fbgemm.SplitTableBatchedEmbeddingBagsCodegen(
        [(e, d, fbgemm.EmbeddingLocation.HOST, fbgemm.ComputeDevice.CPU) for e, d, _ in SHAPES],
        weights_precision=fbgemm.SparseType(precision),
        optimizer=fbgemm.OptimType["EXACT_" + optimizer.upper().replace("-", "_")],
        pooling_mode=fbgemm.PoolingMode[pooling.upper()],
    )
    tables = operator.split_embedding_weights()
    states = [state[0] for state in operator.split_optimizer_states() if state]
    for number, table in enumerate(tables):
        table.copy_(table_of(saved, f"tables.{number}", precision))
    for number, state in enumerate(states):
        state.copy_(saved[f"states.{number}"])
    operator(saved["indices"], saved["offsets"], saved.get("weights")).backward(saved["gradient"])

    assert len(states) == (0 if optimizer == "sgd" else len(SHAPES))
    for number, state in enumerate(states):
        torch.testing.assert_close(saved[f"updated_states.{number}"], state, rtol=1e-4, atol=1e-7)
    for number, table in enumerate(tables):
        before = table_of(saved, f"tables.{number}", precision).double()
        updated = table_of(saved, f"updated_tables.{number}", precision).double()
        # FBGEMM rounds the change to fp16 too, which now and then moves the result to its neighbour.
        unit = torch.finfo(DTYPES[precision]).eps
        assert ((updated - table).abs() <= unit * (updated.abs() + (updated - before).abs()) + 1e-6).all()
        assert precision == "fp32" or (updated == table)[updated != before].float().mean() > 0.85


@pytest.mark.parametrize("shapes", [ODD_SHAPES, [[500, 16, 40]]])
def test_any_number_of_threads_gives_the_same_bits(sample, shapes):
    flags = ["--train", "--optimizer", "rowwise-adagrad", "--weights-precision", "fp32", "--weighted"]
    alone, *shared = (sample(shapes, *flags, "--threads", threads) for threads in (1, 2, 7))
    for saved in shared:
        assert [name for name in alone if not torch.equal(alone[name], saved[name])] == []


@pytest.mark.parametrize("pooling", ["sum", "mean"])
def test_a_trace_with_empty_bags_and_an_unused_table(sample, tmp_path, pooling):
    trace = tmp_path / "trace.safetensors"
    indices, offsets = [4, 4, 4, 0, 4, 9, 9], [0, 3, 3, 5, 5, 5, 5, 5, 5, 7]
    save_file({"indices": torch.tensor(indices), "offsets": torch.tensor(offsets)}, trace)
    flags = ["--trace", trace, "--batch-size", 3, "--pooling", pooling, "--optimizer", "rowwise-adagrad"]
    saved = sample([[5, 8], [7, 16], [10, 5]], "--train", *flags)
    assert saved["indices"].tolist() == indices
    assert_equals_pytorch(saved, 3, "fp16", pooling, "rowwise-adagrad")


@pytest.mark.parametrize("pooling", ["sum", "mean"])
def test_a_trace_with_pruned_rows_and_a_batch_size_for_each_table(sample, tmp_path, pooling):
    request = {
        "values": torch.tensor([2, -1, 2, 0, -1, 6, 1, -1]),
        "lengths": torch.tensor([3, 1, 1, 3]),
        "stride_per_key": torch.tensor([3, 1]),
    }
    torch.save(request, tmp_path / "trace.pt")
    saved = sample([[5, 8], [7, 16]], "--train", "--trace", tmp_path / "trace.pt", "--pooling", pooling)
    assert saved["indices"].tolist() == [2, 2, 0, 6, 1]
    assert_equals_pytorch(saved, 2, "fp16", pooling, "sgd")


def test_the_report_of_a_sweep(embed, tmp_path):
    flags = ["--train", "--optimizer", *OPTIMIZERS, "--batch-size", 2, 64, "--output", tmp_path / "log"]
    embed(SHAPES, *flags)
    report = embed(SHAPES, *flags)  # It replaces its own log.
    results = rows(report, "configurations")
    assert [(row["optimizer"], row["batch_size"]) for row in results] == [
        (o, b) for o in OPTIMIZERS for b in (2, 64)
    ]
    for row in results:
        assert row["samples_per_second"] == pytest.approx(row["batch_size"] / row["median_seconds"])
        # The median of two steps is their mean, so the parts add up.
        assert row["forward_seconds"] + row["backward_seconds"] == pytest.approx(row["median_seconds"])
    best = max(results, key=lambda row: row["samples_per_second"])
    summary = report["summary"]
    assert (summary["configuration"], summary["samples_per_second"]) == (
        best["configuration"],
        best["samples_per_second"],
    )
    assert 0 < summary["max_abs_error"] < 0.004
    assert (tmp_path / "log").read_text().count("ForwardBackward") == 8


def test_a_sample_replaces_an_earlier_one(embed, tmp_path):
    for optimizer in ["rowwise-adagrad", "sgd"]:
        embed([[9, 4]], "--train", "--optimizer", optimizer, "--save-sample", tmp_path / "step.safetensors")
    assert b"states" not in (tmp_path / "step.safetensors").read_bytes()


def test_the_race_is_against_fbgemms_vector_code(embed):
    pytest.importorskip("fbgemm_gpu")
    sweep = ["--optimizer", *OPTIMIZERS, "--weights-precision", *DTYPES, "--threads", 1, 2]
    report = embed(SHAPES, "--train", "--compare", "--weighted", *sweep)
    assert not [warning for warning in report["warnings"] if "FBGEMM" in warning]
    assert report["environment"]["fbgemm_instruction_set"].startswith("avx")
    fair = []
    for row in rows(report, "configurations"):
        ours, fbgemm = (r for r in rows(report, "comparison") if r["configuration"] == row["configuration"])
        assert fbgemm["kernel"] == "fbgemm" and 0 < fbgemm["max_abs_error"] < 0.004
        assert row["speedup_vs_fbgemm"] == pytest.approx(fbgemm["median_seconds"] / ours["median_seconds"])
        assert (row["speedup_without_dispatch"] or 0) < row["speedup_vs_fbgemm"]
        assert row["fbgemm_threads"] in (1, row["threads"])
        if not row["fbgemm_handicap"]:
            assert row["precision"] == "fp32"
            fair.append(row["speedup_vs_fbgemm"])
    assert len(fair) in (2, 4)
    assert report["summary"]["speedup_vs_fbgemm"] == pytest.approx(statistics.geometric_mean(fair))


def test_a_python_without_fbgemm_gets_the_command_that_installs_it(tensorbench, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    message = tensorbench.refusal(
        "embed", "--shapes", "9 4", "--train", "--compare", "--python", tmp_path / "bare"
    )
    assert (
        "lacks torch and fbgemm_gpu" in message and "bare/bin/python -m pip install fbgemm-gpu-cpu" in message
    )


def test_optimizer_state_counts_towards_the_memory(tensorbench):
    # The tables take 0.8 GB, and Adagrad's state 1.6 GB.
    command = ["embed", "--shapes", json.dumps([[400_000_000, 1]]), "--train", "--memory-limit", "2GB"]
    assert "--max-rows" in tensorbench.refusal(*command, "--optimizer", "rowwise-adagrad")
    assert tensorbench.report(*command, "--dry-run")["warnings"] == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--weights-precision fp16,int4", "not int4"),
        ("--use-gpu", "on the CPU only"),
        ("--device cuda:1", "on the CPU only"),
        ("--pooling none", "--pooling sum or mean"),
        ("--benchmark-path bench.py", "built-in kernels only"),
        ("--optimizer sgd,rowwise-adagrad --save-sample step.safetensors", "Give one optimizer"),
        ("--compare --pooling mean --weighted", "no correct gradient"),
        ("--compare --shapes [[9,6]]", "a multiple of 4"),
    ],
)
def test_what_cannot_be_trained_is_refused(tensorbench, tmp_path, flags, cause):
    shapes = [] if "--shapes" in flags else ["--shapes", "9 4"]
    assert cause in tensorbench.refusal("embed", "--train", *shapes, *flags.split(), cwd=tmp_path)


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--optimizer rowwise-adagrad", "--optimizer has no effect without --train"),
        ("--train --output-dtype bf16", "--output-dtype has no effect with --train"),
        ("--train --device auto", "--device auto has no effect with --train"),
        ("--train --python python3", "--python has no effect without"),
    ],
)
def test_a_flag_without_effect_gets_a_warning(embed, flags, warning):
    assert any(warning in each for each in embed([[9, 4]], *flags.split())["warnings"])
