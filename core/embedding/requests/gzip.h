// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/tensor_view.h"

namespace tensorbench::embedding {

bool isGzip(std::string_view start);
/// Unpacks a gzip file into memory, within the limits of docs/limits.md. Throws BadInput, in which `origin`
/// names the file.
Storage unpackGzip(const Storage& file, const std::string& origin);

} // namespace tensorbench::embedding
