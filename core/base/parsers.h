// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// The JSON and YAML parsers. They throw BadInput with the line and the cause, or with the limit that was
// passed.

#include "core/base/document_limits.h"

#include <tensorbench/plugin.h>

namespace tensorbench {

struct DocumentSource {
    std::string_view text;
    std::string origin{}; ///< Names the text in messages.
    std::size_t mostValues = limits::jsonValues;
    /// Numbers and truth values inside at most this many mappings keep the text that was written.
    std::size_t textDepth = 0;

    [[noreturn]] void refuse(std::string_view language, std::size_t position, std::string_view cause) const;
    void checkDepth(std::size_t depth) const;
};

/// Accepts comments, trailing commas, NaN and Infinity.
Json parseJsonSource(const DocumentSource& source);
Json parseYamlSource(const DocumentSource& source);

/// What a YAML word without quotes means: a truth value, a number, or else itself.
Json plainScalar(const std::string& text);

} // namespace tensorbench
