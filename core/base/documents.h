// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// JSON and YAML that people type or save. Every fault is a BadInput that names the file.

#include <tensorbench/plugin.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tensorbench {

enum class DocumentSize {
    Typed,
    Large,          ///< For what other programs write: networks, tokenizers, indexes of shards.
    AsMemoryAllows, ///< For what this program wrote, which must open however large it is.
};

/// JSON (comments and trailing commas allowed) or YAML. `origin` names the text in messages.
Json parseDocument(std::string_view text, const std::string& origin, DocumentSize size = DocumentSize::Typed);
Json readDocument(const std::filesystem::path& path, DocumentSize size = DocumentSize::Typed);
/// A document's decoded text. Refuses a file that is too large, or is known for something else, unread.
std::string readDocumentText(const std::filesystem::path& path, DocumentSize size = DocumentSize::Typed);

/// Text that was copied from a Markdown page comes between two lines of backticks. Lines keep their numbers.
std::string_view withoutFence(std::string_view text);

/// The member of that lower-case name, or else of that name in another letter case. Null if there is none.
const Json* findMember(const Json& object, const std::string& name);

/// Applies "dotted.key=value" settings. A value is read as YAML: `3`, `true`, `[1, 2]`, or else text.
void applyOverrides(Json& document, const std::vector<std::string>& settings);

} // namespace tensorbench
