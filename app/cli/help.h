// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/catalog.h"

namespace tensorbench::cli {

std::string programHelp(const Catalog& catalog);
std::string toolHelp(const Manifest& tool);

} // namespace tensorbench::cli
