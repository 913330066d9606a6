// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/data/token_data.h"

namespace tensorbench {

/// The ids in a token file, in row-major order. Throws BadInput.
TensorView readTokenFile(const Storage& file, const DataRequest& request);

} // namespace tensorbench
