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
    Large,          ///< For what other programs write, such as networks and shard indexes.
    AsMemoryAllows, ///< For reports, which must open however large they are.
};

/// JSON or YAML. `origin` names the text in messages. Numbers and truth values inside at most `textDepth`
/// mappings keep the text that was written, for a caller that knows their types: 1.10 may be a name.
Json parseDocument(std::string_view text, const std::string& origin, DocumentSize size = DocumentSize::Typed,
                   std::size_t textDepth = 0);
Json readDocument(const std::filesystem::path& path, DocumentSize size = DocumentSize::Typed,
                  std::size_t textDepth = 0);
/// A document's decoded text. A file that is too large or of a wrong kind is refused before it is read.
std::string readDocumentText(const std::filesystem::path& path, DocumentSize size = DocumentSize::Typed);
void checkTextSize(std::size_t bytes, std::size_t limit, const std::string& origin);

/// The member of that lower-case name, or else of that name in another letter case. Null if there is none.
const Json* findMember(const Json& object, const std::string& name);

/// The member of exactly that name, or a JSON null.
const Json& memberOf(const Json& object, const char* name);

/// Applies "dotted.key=value" settings. A value is read as YAML: `3`, `true`, `[1, 2]`, or else text.
void applyOverrides(Json& document, const std::vector<std::string>& settings);

} // namespace tensorbench
