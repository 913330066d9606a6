// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/torch_object.h"

using namespace tensorbench;

/// A pickle, walked as a checkpoint's would be, with the input itself as every storage.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    try {
        const pickle::Document document({data, size}, "input");
        const auto storages = [&](std::string_view) {
            return Storage{nullptr, std::as_bytes(std::span(data, size))};
        };
        readTorchObject(document.root(), storages, "input");
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
