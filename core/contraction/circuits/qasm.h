// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/contraction/circuits/gates.h"

#include <string>

namespace tensorbench::contraction {

/// Whether the text starts as OpenQASM of any version does.
bool looksLikeQasm(std::string_view text);

/// Reads OpenQASM 2, and expands the gates that it defines. Throws BadInput, with the line, for a program
/// that is faulty or has no single amplitude.
Circuit readQasm(std::string_view text, const std::string& origin);

} // namespace tensorbench::contraction
