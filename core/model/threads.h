// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>

namespace tensorbench {

/// PyTorch's own default, found without loading it: one thread for each physical core that this process may
/// use, or fewer if MKL_NUM_THREADS or OMP_NUM_THREADS says so.
int defaultThreadCount();

/// "cpu (AMD EPYC 7R32, 2 threads)"
std::string describeCpu(int threads);

} // namespace tensorbench
