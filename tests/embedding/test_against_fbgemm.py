"""Our output against that of FBGEMM's table-batched operator, and of the rivals in a comparison."""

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
    report = embed(shapes, "--compare", "--weights-precision", *PRECISIONS, *flags)
    assert not [warning for warning in report["warnings"] if "processors" not in warning]
    for configuration in rows(report, "configurations"):
        race = [r for r in rows(report, "comparison") if r["configuration"] == configuration["configuration"]]
        ours, gather, fbgemm, pytorch = race
        assert (gather["kernel"], fbgemm["kernel"], pytorch["kernel"][:7]) == ("gather", "fbgemm", "pytorch")
        assert max(ours["max_abs_error"], fbgemm["max_abs_error"], pytorch["max_abs_error"]) < 0.1
        for key, rival in [("speedup_vs_fbgemm", fbgemm), ("fraction_of_limit", gather)]:
            assert configuration[key] == pytest.approx(rival["median_seconds"] / ours["median_seconds"])
    speedups = torch.tensor([row["speedup_vs_fbgemm"] for row in rows(report, "configurations")])
    assert report["summary"]["speedup_vs_fbgemm"] == pytest.approx(
        speedups.log().mean().exp().item(), rel=1e-5
    )


def test_quantisation_errors_are_those_of_pytorchs_converters(embed):
    errors = {row["precision"]: row["relative_error"] for row in rows(embed([[10, 64]]), "precisions")}
    values = torch.randn(4000, 64, generator=torch.Generator().manual_seed(0))
    ops = torch.ops.quantized
    restored = {
        "fp32": values,
        "fp16": values.half().float(),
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
