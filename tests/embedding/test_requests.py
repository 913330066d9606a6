"""Random and recorded requests."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support import rows

SHAPES = [[50, 8], [1000, 4]]
BAGS = [[[1, 2, 49], [], [7], [7, 7]], [[999], [0, 5], [], [3, 4, 5, 6]]]
INDICES = torch.tensor([index for table in BAGS for bag in table for index in bag])
LENGTHS = torch.tensor([[len(bag) for bag in table] for table in BAGS])
OFFSETS = torch.cat([torch.tensor([0]), LENGTHS.flatten().cumsum(0)])


def test_uniform_bags_are_sorted_and_cover_the_table(sample):
    saved = sample([[20, 4], [10**6, 4]], "--batch-size", 2000, "--bag-size-list", "10,3")
    assert saved["offsets"].diff().tolist() == [10] * 2000 + [3] * 2000
    bags = saved["indices"][:20000].view(2000, 10)
    assert (bags.diff(dim=1) >= 0).all()
    assert bags.flatten().bincount().sub(1000).abs().max() < 130
    assert saved["indices"][20000:].float().mean() == pytest.approx(500_000, rel=0.03)


@pytest.mark.parametrize("alpha", [1.05, 1.6])
def test_zipf_frequencies_follow_the_law(sample, alpha):
    count, table_rows = 200_000, 1_000_000
    ours = sample([[table_rows, 4, 1]], "--batch-size", count, "--alpha", alpha)["indices"].numpy()

    def mass_from(rank):
        return torch.special.zeta(*torch.tensor([alpha, rank], dtype=torch.float64)).item()

    # Like NumPy's draws, these end at 2**63.
    for top in (1, 10, 1000):
        expected = (mass_from(1) - mass_from(top + 1)) / (mass_from(1) - mass_from(2.0**63))
        assert np.sort(np.bincount(ours))[-top:].sum() / count == pytest.approx(expected, abs=0.005)
    assert np.ptp(np.argsort(np.bincount(ours))[-10:]) > table_rows / 4


def test_a_steep_zipf_keeps_its_bags_distinct_and_skewed(sample):
    bags = sample([[100_000, 4, 20]], "--batch-size", 500, "--alpha", 3)["indices"].view(500, 20)
    assert all(len(set(bag)) == 20 for bag in bags.tolist())
    assert len(bags.unique()) < 300


def test_reuse_repeats_that_share_of_the_previous_batch(tensorbench, tmp_path):
    def last_batch(runs):
        path = tmp_path / f"{runs}.safetensors"
        flags = ["--warmup-runs", 0, "--test-runs", runs, "--iters", 1, "--reuse", 0.3, "--save-sample", path]
        tensorbench.run("embed", "--shapes", "400000 4 10", "--batch-size", 100, *flags)
        return load_file(path)["indices"]

    assert (last_batch(1) == last_batch(2)).sum() == 300


def test_the_seed_fixes_tables_and_requests(sample):
    first, again, other = (sample(SHAPES, "--seed", seed) for seed in (1, 1, 2))
    assert all(
        first[key].equal(again[key]) and not first[key].equal(other[key]) for key in ("indices", "tables.1")
    )


@pytest.mark.parametrize(
    "content",
    [
        {"indices": INDICES, "offsets": OFFSETS},
        {"indices": INDICES.int(), "offsets": OFFSETS[:-1].int()},
        (INDICES, OFFSETS, LENGTHS),
        [{"indices": INDICES, "offsets": OFFSETS}] * 3,
    ],
    ids=["dict", "no_last_offset", "tuple", "list"],
)
def test_a_trace_is_replayed(sample, tmp_path, content):
    torch.save(content, tmp_path / "trace.pt")
    saved = sample(SHAPES, "--trace", tmp_path / "trace.pt")
    assert saved["indices"].tolist() == INDICES.tolist()
    assert saved["offsets"].tolist() == OFFSETS.tolist()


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


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"ids": INDICES}, "holds no requests"),
        ({"indices": INDICES + 1, "offsets": OFFSETS}, "row 50 of table 0"),
        ({"indices": INDICES - 1, "offsets": OFFSETS}, "holds -1"),
        ({"indices": INDICES.float(), "offsets": OFFSETS}, "float32"),
        ({"indices": INDICES, "offsets": LENGTHS}, "running sum"),
        ({"indices": INDICES, "offsets": OFFSETS[:7]}, "must rise"),
        ({"indices": INDICES, "offsets": OFFSETS[:0]}, "2 tables"),
        ({"indices": INDICES, "offsets": OFFSETS, "weights": torch.ones(3)}, "3 values for 13"),
        ({"indices": INDICES[:1].expand(2**40), "offsets": OFFSETS}, ""),
    ],
)
def test_a_faulty_trace_is_refused(tensorbench, tmp_path, content, cause):
    torch.save(content, tmp_path / "trace.pt")
    message = tensorbench.refusal("embed", "--shapes", SHAPES, "--trace", tmp_path / "trace.pt")
    assert "trace.pt" in message and cause in message
