"""Our output against that of FBGEMM's table-batched operator, and of the rivals in a comparison."""

import os
import statistics

import pytest
import torch
from support import rows

PRECISIONS = ["fp32", "fp16", "fp8", "int8", "int4", "int2"]
ODD_SHAPES = [[1, 4, 3], [37, 12, 1], [3000, 36, 41], [500, 100, 7], [90, 128, 2], [70, 268, 5]]
EQUAL_SHAPES = [[7, 20, 3], [4000, 20, 30]]


def fbgemm_output(saved, shapes, precision, output, pooling):
    inference = pytest.importorskip("fbgemm_gpu.split_table_batched_embeddings_ops_inference")
    operator = inference.IntNBitTableBatchedEmbeddingBagsCodegen(
        [("", e, d, inference.SparseType(precision), inference.EmbeddingLocation.HOST) for e, d, _ in shapes],
        device="cpu",
        output_dtype=inference.SparseType(output),
        pooling_mode=inference.PoolingMode[pooling.upper()],
    )
    operator.initialize_weights()
    for index, (values, header) in enumerate(operator.split_embedding_weights()):
        table = saved[f"tables.{index}"]
        if header is not None:
            header.copy_(table[:, :4])
        values.copy_(table if header is None else table[:, 4:])
    return operator(saved["indices"], saved["offsets"], saved.get("weights")).float()


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("output", "pooling", "flags"),
    [
        ("fp32", "sum", []),
        ("fp32", "mean", ["--weighted", "--threads", 2]),
        ("fp32", "none", []),
        ("fp32", "sum", ["--weighted", "--kernel", "portable"]),
        ("fp16", "sum", ["--weighted"]),
        ("bf16", "mean", []),
    ],
)
def test_output_equals_the_table_batched_operators(sample, precision, output, pooling, flags):
    shapes = EQUAL_SHAPES if pooling == "none" else ODD_SHAPES
    types = ["--weights-precision", precision, "--output-dtype", output, "--pooling", pooling]
    saved = sample(shapes, "--batch-size", 5, *types, *flags)
    expected = fbgemm_output(saved, shapes, precision, output, pooling)
    assert expected.std() > 0.1
    last_place = {"fp32": 0, "fp16": 2**-10, "bf16": 2**-7}[output]
    torch.testing.assert_close(saved["output"], expected, rtol=last_place, atol=1e-4)


@pytest.mark.parametrize(
    ("shapes", "flags"),
    [
        (ODD_SHAPES, ["--threads", 1, 2]),
        (ODD_SHAPES, ["--weighted", "--pooling", "mean", "--output-dtype", "bf16"]),
        (EQUAL_SHAPES, ["--pooling", "none", "--output-dtype", "fp32"]),
    ],
)
def test_all_in_a_comparison_compute_the_same(embed, shapes, flags):
    report = embed(shapes, "--compare", "--weights-precision", *PRECISIONS, "bf16", *flags)
    assert not [warning for warning in report["warnings"] if "processors" not in warning]
    for configuration in rows(report, "configurations"):
        race = [r for r in rows(report, "comparison") if r["configuration"] == configuration["configuration"]]
        ours, gather, fbgemm, pytorch = race
        assert (gather["kernel"], fbgemm["kernel"], pytorch["kernel"][:7]) == ("gather", "fbgemm", "pytorch")
        assert max(ours["max_abs_error"], fbgemm["max_abs_error"], pytorch["max_abs_error"]) < 0.1
        for key, rival in [("speedup_vs_fbgemm", fbgemm), ("fraction_of_limit", gather)]:
            assert configuration[key] == pytest.approx(rival["median_seconds"] / ours["median_seconds"])
    for key, name in [("speedup_vs_fbgemm", "fbgemm"), ("speedup_vs_pytorch", "pytorch")]:
        races = [row for row in rows(report, "comparison") if row["kernel"].startswith(name)]
        assert {row["instruction_set"] for row in races if "fp8" in row["configuration"]} == {"scalar"}
        ratios = [row["relative_time"] for row in races if row["instruction_set"] != "scalar"]
        assert len(ratios) >= 5
        assert report["summary"][key] == pytest.approx(statistics.geometric_mean(ratios), rel=1e-5)


def test_scalar_code_alone_gives_no_speedup(embed):
    report = embed(EQUAL_SHAPES, "--compare", "--weights-precision", "fp8")
    assert report["summary"]["speedup_vs_fbgemm"] is None and "scalar code" in report["answer"]


def test_the_report_names_the_instruction_sets(embed, tensorbench):
    widest = torch.backends.cpu.get_cpu_capability().lower()
    if widest not in ("avx2", "avx512") or "ATEN_CPU_CAPABILITY" in os.environ:
        pytest.skip("PyTorch does not tell this processor's instruction set")
    report = embed(EQUAL_SHAPES, "--compare")
    assert report["environment"]["embedding_kernel"] == widest
    ours, gather, *rivals = (row["instruction_set"] for row in rows(report, "comparison"))
    # On some processors FBGEMM prefers AVX2 to AVX-512.
    assert (ours, gather, len(rivals)) == (widest, None, 2) and set(rivals) <= {"avx2", widest}
    wide_fp8 = "--weights-precision", "fp8", "--fp8-exponent-bits", 5, "--kernel", "avx2"
    assert any("--kernel avx2" in warning for warning in embed(EQUAL_SHAPES, *wide_fp8)["warnings"])
    assert embed(EQUAL_SHAPES, "--kernel", "avx2")["environment"]["embedding_kernel"] == "avx2"
    assert "lacks" in tensorbench.refusal("embed", "--shapes", EQUAL_SHAPES, "--kernel", "neon")


def test_bf16_tables_equal_pytorchs_embedding_bag(sample):
    flags = ["--weights-precision", "bf16", "--output-dtype", "fp32", "--weighted"]
    saved = sample([[300, 37, 9]], *flags)
    table = saved["tables.0"].view(torch.bfloat16).float()
    assert table.std() == pytest.approx(1, abs=0.05)
    expected = torch.nn.functional.embedding_bag(
        saved["indices"], table, saved["offsets"][:-1], mode="sum", per_sample_weights=saved["weights"]
    )
    torch.testing.assert_close(saved["output"], expected)


def test_unpooled_int8_output_equals_the_table_batched_operators(sample):
    saved = sample(EQUAL_SHAPES, "--weights-precision", "int8", "--output-dtype", "int8", "--pooling", "none")
    stored = fbgemm_output(saved, EQUAL_SHAPES, "int8", "int8", "none").byte()
    scale, bias = stored[:, :4].contiguous().view(torch.half).float().split(1, dim=1)
    torch.testing.assert_close(saved["output"], scale * stored[:, 4:] + bias)


@pytest.mark.parametrize(("pooling", "races_fbgemm"), [("sum", False), ("none", True)])
def test_int8_output_is_compared_where_fbgemm_has_it(embed, pooling, races_fbgemm):
    types = ["--weights-precision", "int8", "--output-dtype", "int8"]
    report = embed(EQUAL_SHAPES, *types, "--pooling", pooling, "--compare", "--threads", 2)
    assert ("fbgemm" in [row["kernel"] for row in rows(report, "comparison")]) == races_fbgemm
    assert any("only on a GPU" in warning for warning in report["warnings"]) != races_fbgemm
    assert not any("differs from" in warning for warning in report["warnings"])


def test_quantisation_errors_are_those_of_pytorchs_converters(embed):
    errors = {row["precision"]: row["relative_error"] for row in rows(embed([[10, 64]]), "precisions")}
    values = torch.randn(4000, 64, generator=torch.Generator().manual_seed(0))
    ops = torch.ops.quantized
    restored = {
        "fp32": values,
        "fp16": values.half().float(),
        "bf16": values.bfloat16().float(),
        "fp8": values.to(torch.float8_e4m3fn).float(),
        "int8": ops.embedding_bag_byte_unpack(ops.embedding_bag_byte_prepack(values)),
        "int4": ops.embedding_bag_4bit_unpack(ops.embedding_bag_4bit_prepack(values)),
        "int2": ops.embedding_bag_2bit_unpack(ops.embedding_bag_2bit_prepack(values)),
    }
    expected = {name: ((copy - values).norm() / values.norm()).item() for name, copy in restored.items()}
    assert errors == pytest.approx(expected, rel=0.03)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")
def test_a_gpu_passes_the_check_in_every_precision(embed):
    report = embed(ODD_SHAPES, "--use-gpu", "--compare", "--weights-precision", *PRECISIONS)
    assert report["environment"]["device"] == "cuda:0"
    assert report["summary"]["max_abs_error"] < 0.05
