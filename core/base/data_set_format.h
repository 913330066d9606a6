// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/input_file.h"

namespace tensorbench {

/// "json" (lines or an array), "csv" or "parquet" for a file of records, by its extension or else its
/// content. Throws BadInput for an Arrow table, which could pass for token ids.
std::optional<std::string> dataSetFormat(const InputFile& file);

} // namespace tensorbench
