// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace tensorbench::cli {

/// Prints versions, devices and what is missing. Returns 1 when something needs mending, else 0.
int runDoctor();

} // namespace tensorbench::cli
