// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

namespace tensorbench {

/// A fault in one parameter, so that a form can point at its field.
class BadParameter : public BadInput {
public:
    BadParameter(std::string parameter, const std::string& message)
        : BadInput(message), m_parameter(std::move(parameter))
    {
    }
    const std::string& parameter() const { return m_parameter; }

private:
    std::string m_parameter;
};

/// Checks values, typed or as a user typed them ("24 GiB", "1, 2, 4"), and adds the defaults.
/// The result has every parameter, null where unset; null and "" count as not given.
/// Touches no file. Throws BadParameter.
Json resolveParameters(const Manifest& tool, const Json& given);

/// The parameter that a key names, in any letter case and with dashes or underscores. Throws BadParameter.
const Parameter& requireParameter(const Manifest& tool, const std::string& key);
/// Its flag, or its label if it is positional.
std::string nameInMessages(const Parameter& parameter);

/// Checks one value, and does not add its default.
Json resolveValue(const Parameter& parameter, const Json& given);

/// A resolved value as text that resolves to the same value.
std::string parameterText(const Parameter& parameter, const Json& value);

/// True for a value that is present and not false or empty.
bool isSet(const Json& values, const std::string& name);
/// True when these values would run the user's own code.
bool executesUserCode(const Manifest& tool, const Json& values);

} // namespace tensorbench
