"""Recorded requests, as FBGEMM's and TorchRec's users save them."""

import gzip
import io
import json
from collections import OrderedDict

import numpy as np
import pytest
import torch
from embedding.test_against_fbgemm import fbgemm_output
from safetensors.torch import save, save_file
from support import BUILD, Tensorbench, rows

SHAPES = [[50, 8], [1000, 4]]
NAMED = [["user", 50, 8], ["item", 1000, 4]]
BAGS = [[[1, 2, 49], [], [7], [7, 7]], [[999], [0, 5], [], [3, 4, 5, 6]]]
INDICES = torch.tensor([index for table in BAGS for bag in table for index in bag])
LENGTHS = torch.tensor([[len(bag) for bag in table] for table in BAGS])
OFFSETS = torch.cat([torch.tensor([0]), LENGTHS.flatten().cumsum(0)])
JAGGED = {"values": INDICES, "lengths": LENGTHS.flatten()}
SWAPPED = {"values": INDICES.roll(-6), "lengths": LENGTHS.flip(0).flatten(), "keys": ["item", "user"]}
USER, ITEM = {"values": INDICES[:6], "lengths": LENGTHS[0]}, {"values": INDICES[6:], "lengths": LENGTHS[1]}


class TorchRecTensor:
    """Stands for JaggedTensor and KeyedJaggedTensor, whose attributes are their arguments after a '_'."""

    def __init__(self, **arguments):
        unset = dict.fromkeys(["weights", "lengths", "offsets", "stride", "stride_per_key_per_rank"])
        vars(self).update({f"_{name}": value for name, value in (unset | arguments).items()})


def saved_bytes(content):
    stream = io.BytesIO()
    torch.save(content, stream)
    return stream.getvalue()


@pytest.fixture
def trace(tmp_path):
    """Saves an object, or writes bytes, and gives the flags that replay it."""

    def write(content):
        (tmp_path / "trace.pt").write_bytes(content if isinstance(content, bytes) else saved_bytes(content))
        return ["--trace", tmp_path / "trace.pt"]

    return write


WHOLE = saved_bytes((INDICES, OFFSETS))
FEATURES = {"item": TorchRecTensor(**ITEM), "user": TorchRecTensor(**USER)}
FORMS = {
    "dict": {"indices": INDICES, "offsets": OFFSETS},
    "no_last_offset": {"indices": INDICES.int(), "offsets": OFFSETS[:-1].int()},
    "tuple": (INDICES, OFFSETS, LENGTHS),
    "list": [{"indices": INDICES, "offsets": OFFSETS}] * 3,
    "gzip": gzip.compress(WHOLE),
    "gzip_in_two_members": gzip.compress(WHOLE[:99]) + gzip.compress(WHOLE[99:]) + bytes(9),
    "gzipped_safetensors": gzip.compress(save({"indices": INDICES, "offsets": OFFSETS})),
    "lengths": {"Values": INDICES.short(), "Lengths": LENGTHS.byte()},
    "tuple_with_lengths": (INDICES, LENGTHS.flatten()),
    "keys_in_another_order": SWAPPED,
    "keys_in_each_order": [JAGGED | {"keys": ["user", "item"]}, SWAPPED],
    "keys_further_out": {"keys": ("item", "user"), "batches": [{**SWAPPED, "keys": None}]},
    "keys_in_safetensors": save({key: SWAPPED[key] for key in JAGGED}, {"keys": '["item", "user"]'}),
    "equal_strides": JAGGED | {"stride_per_key_per_rank": [[1, 3], [2, 2]]},
    "keyed_jagged_tensor": TorchRecTensor(**SWAPPED, stride=4, jt_dict=FEATURES),
    "inside_batches": [{"dense": torch.ones(4, 2), "sparse": TorchRecTensor(**SWAPPED)}] * 2,
    "jagged_tensors": FEATURES,
    "dicts_of_features": [{"item": ITEM, "user": USER}] * 2,
    "after_a_request_without_samples": [(INDICES[:0], OFFSETS[:1]), (INDICES, OFFSETS)],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_trace_is_replayed(sample, trace, form):
    saved = sample(NAMED, *trace(FORMS[form]))
    assert saved["indices"].tolist() == INDICES.tolist()
    assert saved["offsets"].tolist() == OFFSETS.tolist()


def looks_like_requests(path):
    return json.loads(Tensorbench(BUILD / "bin" / "formats_driver").run("requests", path).stdout)


def test_a_dropped_trace_is_told_from_other_tensors(trace):
    legacy = io.BytesIO()
    torch.save((INDICES.int(), OFFSETS, torch.ones(13)), legacy, _use_new_zipfile_serialization=False)
    for form, content in (FORMS | {"weighted_legacy": legacy.getvalue()}).items():
        assert looks_like_requests(trace(content)[1]), form

    weights = torch.nn.Linear(2, 2).state_dict()
    others = {
        "model": weights,
        "packed_model": gzip.compress(saved_bytes(weights)),
        "model_with_buffers": weights | {"indices": INDICES, "offsets": OFFSETS},
        "sparse_safetensors": save({"indices": INDICES, "values": torch.ones(13)}),
        "token_ids": INDICES,
        "labelled_ids": {"input_ids": INDICES, "labels": INDICES.clone()},
        "ids_and_features": (INDICES, torch.ones(13)),
        "operands": [torch.ones(2), torch.ones(2)],
        "text": b'{"indices": [1], "offsets": [0, 1]}',
        "damaged_gzip": gzip.compress(WHOLE)[:12],
    }
    for form, content in others.items():
        assert not looks_like_requests(trace(content)[1]), form


def test_a_weighted_trace_is_cut_into_batches_and_folded_under_the_cap(sample, embed, tmp_path):
    path = tmp_path / "trace.safetensors"
    save_file({"indices": INDICES, "offsets": OFFSETS, "weights": torch.arange(13.0)}, path)
    flags = ["--trace", path, "--batch-size", 2, "--max-rows", 5, "--weights-precision", "fp32"]
    saved = sample(SHAPES, *flags, "--output-dtype", "fp32")
    assert saved["indices"].tolist() == [2, 2, 2, 3, 4, 0, 1]
    assert saved["offsets"].tolist() == [0, 1, 3, 3, 7]
    row = saved["tables.0"].view(torch.float32)[2]
    torch.testing.assert_close(saved["output"][:, :8], torch.stack([3 * row, (4 + 5) * row]))
    assert [table["bag_size"] for table in rows(embed(SHAPES, *flags), "tables")] == [1.5, 1.75]


def test_keys_name_unnamed_tables_and_other_names_get_a_warning(embed, trace):
    flags = [*trace(JAGGED | {"keys": ["a", "b"]}), "--batch-size", 4]
    unnamed, named = embed(SHAPES, *flags), embed(NAMED, *flags)
    assert [table["name"] for table in rows(unnamed, "tables")] == ["a", "b"] and not unnamed["warnings"]
    assert [table["name"] for table in rows(named, "tables")] == ["user", "item"]
    assert "in order" in named["warnings"][0]


def test_features_that_are_numbered_find_the_tables_of_those_numbers(sample, trace):
    shapes = [{"feature": 7, "rows": 50, "dim": 8}, {"feature": 3, "rows": 1000, "dim": 4}]
    assert sample(shapes, *trace(SWAPPED | {"keys": [3, "7"]}))["indices"].tolist() == INDICES.tolist()


UNEVEN = {"values": torch.arange(1, 9), "lengths": torch.ones(8, dtype=torch.int32)}


@pytest.mark.parametrize(
    ("content", "samples"),
    [
        (UNEVEN | {"stride_per_key": torch.tensor([2, 6])}, 6),
        (UNEVEN | {"stride_per_key_per_rank": [[2, 0], [1, 5]]}, 6),
        (
            {
                "indices": UNEVEN["values"],
                "offsets": torch.arange(8),
                "batch_size_per_feature_per_rank": [[2], [6]],
            },
            6,
        ),
        (
            TorchRecTensor(
                **UNEVEN,
                keys=["a", "b"],
                stride_per_key_per_rank=torch.IntTensor([[1, 1], [3, 3]]),
                inverse_indices=(["a", "b"], torch.zeros(2, 10, dtype=torch.int64)),
            ),
            10,
        ),
    ],
)
def test_each_feature_may_have_its_own_batch_size(embed, trace, content, samples):
    report = embed(SHAPES, *trace(content), "--batch-size", 4)
    tables, summary = rows(report, "tables"), report["summary"]
    assert [(table["bags_per_batch"], table["bag_size"]) for table in tables] == [(2, 1), (6, 1)]
    assert [table["bytes_per_batch"] for table in tables] == [2 * 8 * 4, 6 * 4 * 4]
    assert summary["samples_per_second"] * summary["median_seconds"] == pytest.approx(samples)
    assert "stride_per_key" in report["warnings"][0]


def test_uneven_batches_give_pytorchs_sums_in_every_kernel(sample, embed, trace):
    flags = [
        *trace(JAGGED | {"stride_per_key": [3, 5]}),
        "--weights-precision",
        "fp32",
        "--output-dtype",
        "fp32",
    ]
    shapes = [[1000, 8], [1000, 4]]
    saved = sample(shapes, *flags, "--threads", 2)
    first, second = (
        torch.embedding_bag(saved[f"tables.{table}"].view(torch.float32), ids, offsets)[0]
        for table, ids, offsets in [(0, INDICES[:4], OFFSETS[:3]), (1, INDICES[4:], OFFSETS[3:-1] - 4)]
    )
    torch.testing.assert_close(saved["output"], torch.cat([torch.cat([first, torch.zeros(2, 8)]), second], 1))
    errors = [row["max_abs_error"] for row in rows(embed(shapes, *flags, "--compare"), "comparison")]
    assert len(errors) == 4 and all(error < 1e-5 for error in errors if error is not None)


def test_a_request_without_lookups_gives_zeros(sample, embed, trace):
    # Without the last offset, [0, 0] is two bags. An empty list makes a float tensor.
    flags = trace([(torch.tensor([1, 2, 3]), torch.tensor([0, 1])), (torch.tensor([]), torch.tensor([0, 0]))])
    assert sample([[9, 8]], *flags)["output"].tolist() == [[0] * 8] * 2
    summary = embed([[9, 8]], *flags)["summary"]
    assert summary["bytes_per_batch"] == 2 * 8 * (2 + 1.5)
    assert summary["max_abs_error"] > 0, "the batch that has lookups is the one to check"


def test_a_trace_without_any_lookups_has_no_hit_rate(embed, trace):
    report = embed([[9, 8]], *trace({"values": INDICES[:0], "lengths": torch.zeros(3, dtype=torch.int32)}))
    assert report["summary"]["bytes_per_batch"] == 2 * 3 * 8
    assert not rows(report, "cache") and rows(report, "cache_sizes")[0]["best_hit_rate"] is None


@pytest.mark.parametrize("pooling", ["sum", "mean"])
@pytest.mark.parametrize("weighted", [False, True])
def test_pruned_rows_add_nothing_as_in_fbgemm(sample, embed, trace, pooling, weighted):
    content = {
        "indices": INDICES.int().index_fill(0, torch.tensor([1, 3, 10, 12]), -1),
        "offsets": OFFSETS.int(),
    }
    content |= {"weights": torch.arange(1.0, 14)} if weighted else {}
    flags = [*trace(content), "--pooling", pooling, "--weights-precision", "int8", "--output-dtype", "fp32"]
    saved = sample(SHAPES, *flags)
    tables = {key: value for key, value in saved.items() if key.startswith("tables")}
    expected = fbgemm_output(tables | content, [[*shape, None] for shape in SHAPES], "int8", "fp32", pooling)
    torch.testing.assert_close(saved["output"], expected, rtol=0, atol=1e-4)
    report = embed(SHAPES, *flags, "--batch-size", 4)
    assert report["summary"]["bytes_per_batch"] == 4 * 4 * 12 + 4 * 8 + 5 * 4
    assert report["summary"]["pruned_ids"] == 4 and "4 of the 13 ids" in report["warnings"][0]


@pytest.mark.parametrize(
    "ids",
    [
        np.array([2**63 - 1, 2**53 + 1, -(2**63), -7, 77, 3], np.int64),
        np.array([2**64 - 1, 2**63 + 11, 2**53 + 1, 7, 77, 3], np.uint64),
    ],
)
def test_hashed_ids_are_folded_exactly_and_never_in_silence(tensorbench, sample, embed, trace, ids):
    flags = [*trace({"values": torch.from_numpy(ids), "lengths": torch.tensor([6])}), "--batch-size", 1]
    assert sample([[37, 4]], *flags)["indices"].tolist() == [int(value) % 37 for value in ids]
    report = embed([[37, 4]], *flags)
    assert report["summary"]["folded_ids"] == sum(not 0 <= int(value) < 37 for value in ids)
    assert "hashed" in report["warnings"][0]
    assert f"row {ids[0]} " in tensorbench.refusal("embed", "--shapes", "37 4", *flags, "--trace-ids", "rows")


def test_small_ids_are_folded_only_on_request(sample, trace):
    saved = sample([[5, 4], [7, 4]], *trace(JAGGED), "--trace-ids", "hashed")
    assert saved["indices"].tolist() == [*(INDICES[:6] % 5).tolist(), *(INDICES[6:] % 7).tolist()]


def lru_hits(lookups, size):
    cache, hits = OrderedDict(), 0
    for row in lookups:
        hits += row in cache
        cache[row] = None
        cache.move_to_end(row)
        if len(cache) > size:
            cache.popitem(last=False)
    return hits


@pytest.mark.parametrize("flags", [["--dry-run"], ["--max-rows", 10]])
def test_hit_rates_are_those_of_a_plain_lru_cache(embed, trace, flags):
    draw = np.random.default_rng(0)
    lookups = {
        "zipf": draw.zipf(1.2, 6000) % 4000,
        "uniform": draw.integers(-1, 300, 3000),
        "cycle": np.arange(1500) % 130,
        "once": np.arange(300),
    }
    # Three requests of 100 samples, so that batches of 32 leave a remainder.
    requests = [
        {
            "values": torch.tensor(np.concatenate([np.split(ids, 3)[part] for ids in lookups.values()])),
            "lengths": torch.tensor([[len(ids) // 300] * 100 for ids in lookups.values()]),
        }
        for part in range(3)
    ]
    report = embed(
        [[name, 4000, 8] for name in lookups], *trace(requests), "--weights-precision", "int8", *flags
    )
    for (name, ids), need in zip(lookups.items(), rows(report, "cache_sizes"), strict=True):
        ids = ids[ids >= 0].tolist()
        points = [point for point in rows(report, "cache") if point["table"] == name]
        assert len(points) > 8 and points[-1]["rows"] == need["distinct_rows"] == len(set(ids))
        for point in points:
            assert point["hit_rate"] == lru_hits(ids, point["rows"]) / len(ids)
            assert point["bytes"] == 12 * point["rows"]
        most = len(ids) - len(set(ids))
        for percent in (90, 99):
            size = need[f"rows_{percent}"]
            assert 100 * lru_hits(ids, size) >= percent * most and need[f"bytes_{percent}"] == 12 * size
            assert size == most == 0 or 100 * lru_hits(ids, size - 1) < percent * most
    assert report["summary"]["cache_bytes_99"] == sum(
        need["bytes_99"] for need in rows(report, "cache_sizes")
    )
    assert any(chart["table"] == "cache" for chart in report["charts"])


@pytest.mark.parametrize("mode", [[], ["--train"]])
def test_rates_are_of_the_whole_work_where_a_few_batches_are_large(tensorbench, embed, trace, mode):
    one = torch.zeros(1, dtype=torch.int8)
    flags = trace(
        [{"values": one.expand(size), "lengths": torch.tensor([size])} for size in [1] * 20 + [999]]
    )
    summary = embed([[9, 8]], *flags, "--batch-size", 1, "--test-runs", 3, "--iters", 7, *mode)["summary"]
    assert summary["samples_per_second"] == pytest.approx(1 / summary["seconds_per_batch"])
    whole = "embed", "--shapes", "9 8", *flags, "--batch-size", 1, "--iters", 21, *mode
    assert "stands in for the median" in tensorbench.run(*whole).stderr
    few = "--batch-size", 1, "--warmup-runs", 0, "--test-runs", 1, "--iters", 3
    assert any("Raise --iters" in warning for warning in embed([[9, 8]], *flags, *few)["warnings"])


def test_a_few_slow_batches_move_the_mean_and_not_the_headline(tensorbench, trace):
    """All have as many lookups, but one has them in a table that is a thousand times as wide."""
    values = torch.zeros(5000, dtype=torch.int8)
    flags = trace(
        [{"values": values, "lengths": torch.tensor(lengths)} for lengths in [[5000, 0]] * 20 + [[0, 5000]]]
    )
    flags += ["--batch-size", 1, "--warmup-runs", 0, "--test-runs", 1, "--output-dtype", "fp32"]
    shapes = "--shapes", "[[9, 8], [9, 8192]]"
    report = json.loads(tensorbench.run("embed", *shapes, *flags, "--iters", 21, "--json", "-").stdout)
    assert report["summary"]["seconds_per_batch"] > 1.25 * report["summary"]["median_seconds"]
    (warning,) = report["warnings"]
    assert "mean and the median" in warning and "batches differ" in warning


FAULTS = [
    ({"ids": INDICES}, "holds no requests"),
    ({"indices": INDICES + 1, "offsets": OFFSETS}, "row 50 of table 0 ('user')"),
    ({"indices": INDICES - 2, "offsets": OFFSETS}, "row -2 of table 1"),
    ({"indices": INDICES.float(), "offsets": OFFSETS}, "float32"),
    ({"indices": INDICES, "offsets": LENGTHS}, "running sum"),
    ({"indices": INDICES, "offsets": OFFSETS[:7]}, "must rise"),
    ({"indices": INDICES, "offsets": OFFSETS[:0]}, "2 tables"),
    ({"indices": INDICES, "offsets": OFFSETS, "weights": torch.ones(3)}, "3 values for 13"),
    ({"indices": INDICES[:1].expand(2**40), "offsets": OFFSETS}, ""),
    ((INDICES[:0], OFFSETS[:1]), "has a sample"),
    ([JAGGED, JAGGED | {"weights": torch.ones(13)}], "only some of the requests have weights"),
    (JAGGED | {"lengths": LENGTHS + 1}, "adds up to 21"),
    (JAGGED | {"lengths": LENGTHS - 1}, "holds -1"),
    (JAGGED | {"lengths": LENGTHS.T}, "a row for each table"),
    (JAGGED | {"offsets": OFFSETS.flip(0)}, "disagree"),
    (JAGGED | {"keys": ["a", "b", "c", "d"]}, "4 keys"),
    (JAGGED | {"keys": ["item", "other"]}, "no table is named 'other'"),
    ([JAGGED | {"keys": ["a", "b"]}, JAGGED | {"keys": ["a", "c"]}], "the feature 'c'"),
    (JAGGED | {"stride": 2}, "add up to 4 bags"),
    (JAGGED | {"stride_per_key": [2, 5]}, "add up to 7 bags"),
    (JAGGED | {"stride_per_key": [2, 2, 4]}, "3 batch sizes"),
    (JAGGED | {"stride_per_key": [2.5, 5.5]}, "whole numbers"),
    ({"a": USER, "b": ITEM}, "a feature or a whole request"),
    (TorchRecTensor(**USER), "1 features"),
    (gzip.compress(WHOLE)[:-20], "ends early"),
    (gzip.compress(WHOLE)[:-8] + bytes(8), "damaged gzip"),
    (gzip.compress(b"1,2,3"), "not a checkpoint"),
    (gzip.compress(bytes(2**20)) * 320, "unpacks past the limit"),
]


@pytest.mark.parametrize(("content", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_a_faulty_trace_is_refused(tensorbench, trace, content, cause):
    message = tensorbench.refusal("embed", "--shapes", json.dumps(NAMED), *trace(content))
    assert "trace.pt" in message and cause in message


def test_a_short_last_request_does_not_shrink_the_batches(embed, trace):
    last = {"values": torch.tensor([1, 2]), "lengths": torch.tensor([1, 1])}
    report = embed(SHAPES, *trace([JAGGED] * 3 + [last]), "--batch-size", 2, 4)
    assert [row["batch_size"] for row in rows(report, "configurations")] == [2, 4]
    assert any("shorter: 1 of them" in warning for warning in report["warnings"])


def test_training_names_the_mean_batch_of_a_trace(embed, trace):
    def request(samples):
        lengths = torch.ones(samples + 1, dtype=torch.long)
        return {"values": lengths, "lengths": lengths, "stride_per_key_per_rank": [[samples], [1]]}

    report = embed(SHAPES, *trace([request(10), request(10), request(40)]), "--train")
    assert "on a batch of 20 takes" in report["answer"]
