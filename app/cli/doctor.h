// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace tensorbench::cli {

/// Prints versions, devices and what is missing. Returns 1 when something needs mending, else 0.
int runDoctor();

/// Installs LibTorch for this user, unless it is already found. Returns the exit status.
int runSetup();

/// On a terminal, offers to install LibTorch where it is missing.
void offerSetup();

} // namespace tensorbench::cli
