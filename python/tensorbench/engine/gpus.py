# SPDX-License-Identifier: GPL-3.0-or-later
"""The facts from which core/model chooses a device."""

import os
from typing import Any

import torch


class Service:
    def torch_folder(self) -> str:
        return os.path.dirname(torch.__file__)

    def finds_gpu(self) -> bool:
        """This starts CUDA."""
        return torch.cuda.is_available()

    def failed_to_start(self) -> bool:
        """A script may have hidden the GPUs on purpose."""
        return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and not self.finds_gpu()

    def describe(self, name: str) -> dict[str, Any]:
        """As core/model/native/trial_main.cpp does. Empty where CUDA does not start."""
        device = torch.device(name)
        if not torch.cuda.is_available() or device.index >= torch.cuda.device_count():
            return {}
        torch.cuda.set_device(device)
        # The context grows as cuBLAS and the kernels are loaded, so it is measured after some typical work.
        x = torch.ones(1, 2, 64, 64, device=device, dtype=torch.float16, requires_grad=True)
        torch.nn.functional.scaled_dot_product_attention(x, x, x @ x).sum().backward()
        free, total = torch.cuda.mem_get_info(device)
        major, minor = torch.cuda.get_device_capability(device)
        return {
            "name": torch.cuda.get_device_name(device),
            "capability": major + minor / 10,
            "free_bytes": free + torch.cuda.memory_reserved(device),
            "total_bytes": total,
        }
