// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace tensorbench {

/// The life of `tensorbench worker`: runs the jobs that arrive on standard input (see protocol.h).
[[noreturn]] void serveJobs();

} // namespace tensorbench
