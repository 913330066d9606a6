// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/embedding/tables/shapes.h"
#include "core/formats/checkpoints/checkpoint.h"

namespace tensorbench::embedding {

/// The bags that one request has for one table.
struct SavedFeature {
    std::string key; ///< Empty if the file names no features.
    const TensorView* ids = nullptr;
    const TensorView* weights = nullptr;
    std::vector<std::int32_t>
        offsets{}; ///< Positions in `ids`: where each bag begins, and where the last ends.

    int bagCount() const { return static_cast<int>(offsets.size()) - 1; }
};

struct SavedRequest {
    std::vector<SavedFeature> features; ///< As many as there are tables, in the file's order.
    int samples = 0;                    ///< At least as many as any feature has bags.
};

/// Calls `visit` for each request, in FBGEMM's form (indices and offsets) or TorchRec's (values and lengths).
/// Checks everything but the ids. Throws BadInput, in which `file` names the checkpoint.
void readSavedRequests(const Checkpoint& checkpoint, const Shapes& shapes, const std::string& file,
                       const std::function<void(const SavedRequest&)>& visit);

/// Fills `out` exactly, from element number `first`. Unsigned 64-bit values keep their bits.
void readWholeNumbers(const TensorView& tensor, std::int64_t first, std::span<std::int64_t> out);

} // namespace tensorbench::embedding
