"""Writes the files of this folder: python make.py

They are kept, since they take two processes, and torchao (0.18.0), which would change what transformers
imports in every other test. `*.expected.safetensors` hold the values that the libraries themselves give.
"""

import os
import shutil
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from safetensors.torch import save_file
from torch import nn
from torch.distributed._shard import shard_parameter
from torch.distributed._shard.sharding_spec import ChunkShardingSpec
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Shard, distribute_tensor


def save_rank(rank, store):
    dist.init_process_group("gloo", store=dist.FileStore(store, 2), rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    torch.manual_seed(0)
    model = fully_shard(nn.Sequential(nn.Linear(6, 5), nn.Linear(5, 1)), mesh=mesh)
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.randn(2, 6)).sum().backward()
    optimizer.step()
    weights, state = get_state_dict(model, optimizer)
    weights["columns"] = distribute_tensor(torch.randn(2, 3, 5).bfloat16(), mesh, [Shard(2)])
    whole = {name: tensor.full_tensor() for name, tensor in weights.items()}
    dcp.save({"model": weights, "optimizer": state, "step": 7}, checkpoint_id="distributed")

    layer = nn.Linear(6, 4)
    shard_parameter(layer, "weight", ChunkShardingSpec(0, ["rank:0/cpu", "rank:1/cpu"]))
    if rank == 1:
        torch.save(weights, "dtensor_rank1.pt")
        torch.save({"weight": layer.weight}, "sharded_rank1.pt")
        save_file(whole, "distributed.expected.safetensors")
    dist.destroy_process_group()


def save_quantised():
    from torchao import quantization
    from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor
    from torchao.prototype.safetensors.safetensors_support import flatten_tensor_state_dict

    configs = {
        "int8": quantization.Int8WeightOnlyConfig(),
        "float8": quantization.Float8WeightOnlyConfig(),
        "groups": quantization.IntxWeightOnlyConfig(
            torch.int4, quantization.PerGroup(8), quantization.MappingType.ASYMMETRIC
        ),
    }
    torch.manual_seed(0)
    model = nn.ModuleDict({name: nn.Linear(32, 16) for name in configs})
    for name, config in configs.items():
        quantization.quantize_(model[name], config)
    weights = model.state_dict()
    torch.save(weights, "torchao.pt")
    tensors, header = flatten_tensor_state_dict(weights)
    save_file(tensors, "torchao.safetensors", header)
    plain = {name: x.dequantize() if name.endswith("weight") else x for name, x in weights.items()}
    save_file(plain, "torchao.expected.safetensors")
    torch.save({"fc.weight": NVFP4Tensor.to_nvfp4(torch.randn(4, 32))}, "torchao_packed.pt")


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    shutil.rmtree("distributed", ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(save_rank, (f"{folder}/store",), 2, start_method="fork")
    save_quantised()
