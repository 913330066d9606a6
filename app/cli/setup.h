// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <vector>

namespace tensorbench::cli {

/// Installs LibTorch for this user, unless a build that suits the GPU is already found. `words` follow
/// `setup` on the command line. Returns the exit status.
int runSetup(const std::vector<std::string>& words);

/// On a terminal, offers to install LibTorch where it is missing.
void offerSetup();

} // namespace tensorbench::cli
