// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/file_kind.h"
#include "core/job/catalog.h"

// Where a dropped file goes, by the manifests alone.
namespace tensorbench::ui {

/// The tool's parameters that open this kind of file.
std::vector<const Parameter*> parametersOpening(const Manifest& tool, FileKind kind);
/// An advanced parameter counts only where no other opens the kind.
std::vector<const Manifest*> toolsOpening(const Catalog& catalog, FileKind kind);
/// Where a file goes that was not dropped on a panel that opens it. Tools that act on a checkpoint
/// come before the one that shows it, so a checkpoint goes to the last tool; anything else goes to
/// the first. A tool with no `order`, or one that opens files `on_request`, gets only what no other
/// opens. Null where none does.
const Manifest* homeTool(const Catalog& catalog, FileKind kind);
/// The first tool with a parameter that opens recorded `requests`, and that parameter. Nulls where none has.
std::pair<const Manifest*, const Parameter*> homeOfRequests(const Catalog& catalog);
/// True where opening the file in its home tool is all that it takes, and starts no long work.
bool runsWhenOpened(const Manifest& tool, FileKind kind);

} // namespace tensorbench::ui
