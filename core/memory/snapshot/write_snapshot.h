// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/memory/allocator/history.h"

#include <string>

namespace tensorbench::memory {

/// The pickle that torch.cuda.memory._dump_snapshot() would write after the trace's steps.
///
/// An allocation has the size of its block after rounding, so that the peak is the allocator's own. Its stack
/// is the tensor, the operator and the modules. Time counts the entries, and phases are annotations. The
/// first key is "tensorbench", which holds `note` and tells the file from a recorded one.
std::string snapshotPickle(const Trace& trace, const Target& target, const std::string& note);

} // namespace tensorbench::memory
