// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/formats/data/time_allowance.h"

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace tensorbench {

/// A regular expression of a tokenizer.json, which is written for Oniguruma, run by PCRE2.
class SplitPattern {
public:
    enum class Syntax { Regex, Literal };
    using PieceSink = std::function<void(std::string_view piece, bool isMatch)>;

    /// Throws BadInput for a pattern that is faulty or that PCRE2 would read differently.
    SplitPattern(std::string_view pattern, Syntax syntax, std::string origin);

    /// Gives the matches and what lies between them, in order. The text is valid UTF-8.
    void split(std::string_view text, const PieceSink& sink, TimeAllowance& time) const;

private:
    std::shared_ptr<pcre2_real_code_8> m_code;
    std::string m_origin;
};

} // namespace tensorbench
