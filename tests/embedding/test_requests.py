"""Random requests."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import rows

SHAPES = [[50, 8], [1000, 4]]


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


def test_a_fractional_bag_size_is_the_mean_of_bags_that_vary(sample, embed):
    shapes = [[5000, 8, 37.6], [200, 4, 0.3], [9, 4, 2]]
    flags = ["--batch-size", 500, "--weighted", "--alpha", 1.2, "--reuse", 0.5]
    saved = sample(shapes, *flags)
    lengths = saved["offsets"].diff().view(3, 500)
    assert lengths.sum(1).tolist() == [18800, 150, 1000] and len(saved["weights"]) == 19950
    assert [row.unique().tolist() for row in lengths] == [[37, 38], [0, 1], [2]]
    assert 50 < lengths[1, :250].sum() < 100
    report = embed(shapes, *flags)
    assert [table["bag_size"] for table in rows(report, "tables")] == [37.6, 0.3, 2]
    assert report["summary"]["bytes_per_batch"] == 2 * (500 * 16 + 18800 * 8 + 1150 * 4)
