"""GGUF files, against llama.cpp's own Python library."""

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from support import cap_memory, rows

DECODED = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4".split()  # noqa: SIM905
PLAIN = {"F32": "float32", "F16": "float16", "BF16": "bfloat16", "F64": "float64"}
PLAIN |= {f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}


def random_blocks(kind, seed=0):
    """Three rows of 1,280 values. Any bytes are valid blocks, and the library cannot make all types."""
    length, size = gguf.GGML_QUANT_SIZES[kind]
    return np.random.default_rng(seed).integers(0, 256, (3, 1280 // length * size), dtype=np.uint8)


def write(path, tensors, prepare=lambda writer: None, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_block_count(2)
    writer.add_embedding_length(1280)
    prepare(writer)
    for name, (kind, data) in tensors.items():
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def of_types(*names):
    return {name: (Type[name], random_blocks(Type[name])) for name in names}


def test_every_type_is_listed_as_the_library_reads_it(tensorbench, tmp_path):
    # Q8_1 is never stored, and the library's size for it differs from llama.cpp's.
    path = write(tmp_path / "m.gguf", of_types(*(kind.name for kind in Type if kind != Type.Q8_1)))
    listed = rows(tensorbench.report("inspect", path), "tensors")
    assert [(row["path"], row["dtype"], row["shape"], row["bytes"]) for row in listed] == [
        (x.name, PLAIN.get(x.name, x.tensor_type.name), x.shape[::-1].tolist(), x.n_bytes)
        for x in gguf.GGUFReader(path).tensors
    ]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_are_dequantised_as_the_library_does(exported, tmp_path):
    tensors = of_types(*DECODED)
    found = exported(write(tmp_path / "m.gguf", tensors, lambda writer: writer.add_custom_alignment(128)))
    for name, (kind, data) in tensors.items():
        np.testing.assert_array_equal(found[name].numpy(), gguf.dequantize(data, kind), err_msg=name)


def test_the_answer_and_the_metadata(tensorbench, tmp_path):
    def prepare(writer):
        writer.add_layer_norm_rms_eps(1e-5)
        writer.add_token_list([f"t{i}" for i in range(5000)])
        writer.add_array("general.tags", ["a", "é"])
        writer.add_bool("flag", True)
        writer.add_int64("negative", -5)

    tensors = {f"blk.{i}.ffn_up.weight": (Type.Q4_K, random_blocks(Type.Q4_K)) for i in range(2)}
    tensors |= {name: (None, np.ones(8, np.float32)) for name in ("output_norm.weight", "rope_freqs.weight")}
    write(tmp_path / "m.gguf", tensors, prepare)
    report = tensorbench.report("inspect", tmp_path)
    assert (report["summary"]["format"], report["summary"]["parameters"]) == ("gguf", 2 * 3 * 1280 + 8)
    assert "most of them Q4_K. The architecture is llama, with 2 layers of width 1280." in report["answer"]
    assert [row["layer"] for row in rows(report, "layers")] == ["blk.0", "blk.1", "output_norm"]
    assert dict(report["tables"]["metadata"]["rows"][3:]) == {
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "tokenizer.ggml.tokens": "<list of 5000 values>",
        "general.tags": ["a", "é"],
        "flag": True,
        "negative": -5,
    }


def test_two_quantisations_are_compared_by_their_values(tensorbench, tmp_path):
    values = np.random.default_rng(0).normal(size=(4, 64)).astype(np.float32)
    codes = gguf.quantize(values, Type.Q4_0)
    first = write(tmp_path / "a.gguf", {"w": (None, values)})
    second = write(tmp_path / "b.gguf", {"w": (Type.Q4_0, codes)})
    (row,) = rows(tensorbench.report("inspect", first, "--compare", second), "changes")
    error = np.linalg.norm(gguf.dequantize(codes, Type.Q4_0) - values) / np.linalg.norm(values)
    assert row["relative_difference"] == pytest.approx(error, rel=1e-6)
    assert row["layout"] == "float32 [4, 64] → Q4_0 [4, 64]"


def test_a_type_that_is_not_decoded_is_never_called_healthy_or_equal(tensorbench, exported, tmp_path):
    path = write(tmp_path / "m.gguf", of_types("IQ2_XS", "I8"))
    report = tensorbench.report("inspect", path, "--stats", "--compare", path)
    assert "leaves out 1 tensor" in report["answer"] and "1 more cannot be read" in report["answer"]
    assert [row["status"] for row in rows(report, "differences")] == ["unreadable", "same"]
    assert "IQ2_XS" in tensorbench.refusal("inspect", path, "--tensor", "IQ2_XS")
    np.testing.assert_array_equal(exported(path)["IQ2_XS.blocks"], random_blocks(Type.IQ2_XS).ravel())


def test_a_split_model_is_joined(tensorbench, tmp_path):
    write(tmp_path / "m.gguf", of_types("Q4_0", "Q8_0", "Q6_K"), split_max_tensors=1)
    last = tmp_path / "m-00003-of-00003.gguf"
    for given in (tmp_path, last):
        report = tensorbench.report("inspect", given)
        assert (report["summary"]["tensor_count"], report["summary"]["architecture"]) == (3, "llama")
    assert "overwritten" in tensorbench.refusal("inspect", tmp_path, "--export", last, "--force")
    (tmp_path / "m-00002-of-00003.gguf").unlink()
    assert "m-00002-of-00003.gguf is missing" in tensorbench.report("inspect", last)["warnings"][0]
    write(tmp_path / "other.gguf", of_types("Q4_0"))
    assert "2 GGUF models" in tensorbench.refusal("inspect", tmp_path)


@pytest.mark.parametrize(
    ("cause", "damage"),
    [
        ("truncated", lambda data: data[:-100]),
        ("truncated", lambda data: data[:40]),
        ("truncated", lambda data: data[:24] + b"\xff" * 8 + data[32:]),
        ("version 1", lambda data: b"GGUF\1" + data[5:]),
        ("big-endian", lambda data: b"GGUF\0\0\0\3" + data[8:]),
        ("limit of 500000", lambda data: data[:8] + b"\xff" * 8 + data[16:]),
        ("twice", lambda data: data.replace(b"Q8_0", b"Q4_0")),
    ],
)
def test_damage_is_named(tensorbench, tmp_path, cause, damage):
    path = write(tmp_path / "m.gguf", of_types("Q4_0", "Q8_0"))
    path.write_bytes(damage(path.read_bytes()))
    assert cause in tensorbench.refusal("inspect", path, preexec_fn=cap_memory).replace(str(tmp_path), "")
