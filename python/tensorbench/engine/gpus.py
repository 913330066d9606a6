# SPDX-License-Identifier: GPL-3.0-or-later
"""The facts from which core/model/python/python_device.cpp chooses a device."""

import os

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
