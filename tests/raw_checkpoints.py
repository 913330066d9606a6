"""Checkpoints that are put together byte by byte, so that they can be wrong."""

import io
import json
import pickle
import zipfile

import torch


def saved(value, **options):
    stream = io.BytesIO()
    torch.save(value, stream, **options)
    return stream.getvalue()


def zipped(entries, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return stream.getvalue()


def with_view(offset, shape, strides, key="0"):
    """A torch file whose one tensor is this view of four floats."""

    def spelled(value):
        return pickle.dumps(value, 2)[2:-1]

    storage = (
        b"(" + spelled("storage") + b"ctorch\nFloatStorage\n" + spelled(key) + spelled("cpu") + b"K\x04tQ"
    )
    call = (
        b"ctorch._utils\n_rebuild_tensor_v2\n("
        + storage
        + b"".join(map(spelled, (offset, shape, strides)))
        + b"\x89NtR"
    )
    return zipped({"a/data.pkl": b"\x80\x02}" + spelled("w") + call + b"s.", "a/data/0": bytes(16)})


def safetensors(header, data_bytes):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + bytes(data_bytes)


def entry(shape, begin, end, dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
