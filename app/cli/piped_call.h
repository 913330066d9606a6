// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/cli/arguments.h"

namespace tensorbench::cli {

/// For `tensorbench --piped TOOL [FLAGS]`, which the Python package runs and which is internal. Adds the
/// parameters that standard input holds as a JSON object, and sends the report to standard output. The job
/// stops if the caller ends.
void acceptPipedCall(Json& given, CommonOptions& options);

} // namespace tensorbench::cli
