# The cards that `tensorbench batch --target` knows. To change one or add your own, write the same form in
# ~/.config/tensorbench/cards.yaml.
#
#   memory      What torch.cuda.mem_get_info() gives as the total, which is less than the size on the box.
#               It varies by a few tenths of a GiB with the driver; these values are approximate.
#   context     What CUDA takes besides PyTorch's allocator: nvidia-smi's figure for your process, less the reserved
#               memory. It grows with the number of threads that the card can hold. The H100's was measured after a
#               training step, and the T4's is a published measurement. The others follow the line through those
#               two, and are at least the default of 512 MiB.
#   capability  The compute capability. It decides the attention kernel and the size of cuBLAS's workspaces.

a100-40gb: {name: A100 40 GB, memory: 39.4 GiB, context: 640 MiB, capability: 8.0}
a100-80gb: {name: A100 80 GB, memory: 79.1 GiB, context: 640 MiB, capability: 8.0}
h100-80gb: {name: H100 80 GB, memory: 79.1 GiB, context: 767 MiB, capability: 9.0}
h200: {name: H200, memory: 139.7 GiB, context: 767 MiB, capability: 9.0}
b200: {name: B200, memory: 178.3 GiB, context: 860 MiB, capability: 10.0}
a10g: {name: A10G, memory: 22.0 GiB, capability: 8.6}
l4: {name: L4, memory: 22.0 GiB, capability: 8.9}
l40s: {name: L40S, memory: 44.3 GiB, context: 630 MiB, capability: 8.9}
t4: {name: T4, memory: 14.6 GiB, context: 141 MiB, capability: 7.5}
v100-16gb: {name: V100 16 GB, memory: 15.7 GiB, capability: 7.0}
v100-32gb: {name: V100 32 GB, memory: 31.7 GiB, capability: 7.0}
rtx-a6000: {name: RTX A6000, memory: 47.4 GiB, capability: 8.6}
rtx-3060: {name: RTX 3060 12 GB, memory: 11.7 GiB, capability: 8.6}
rtx-3090: {name: RTX 3090, memory: 23.6 GiB, capability: 8.6}
rtx-4080: {name: RTX 4080, memory: 15.6 GiB, capability: 8.9}
rtx-4090: {name: RTX 4090, memory: 23.6 GiB, context: 570 MiB, capability: 8.9}
rtx-5090: {name: RTX 5090, memory: 31.3 GiB, context: 750 MiB, capability: 12.0}
# Any other card: give its size with --memory-limit.
gpu: {name: GPU, capability: 8.0}
