// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"

#include <set>

namespace tensorbench::ui {

/// Knows which of a form's values came from an example, so that they can go when the example's input does.
class ExampleValues {
public:
    /// The manifest must outlive it.
    explicit ExampleValues(const Manifest& tool) : m_tool(tool) {}

    /// Looks for an example among a form's new values. They hold one if they are exactly its values, or name
    /// its shipped file. So an example is also known after a restart, or when it comes from the history.
    void recognise(const Json& values);
    bool holds(const std::string& name) const { return m_names.contains(name); }
    /// For an output that the example names: that path, or if it exists, one with a number added.
    std::optional<std::string> unusedOutput(const Parameter& parameter) const;
    /// Returns the parameters whose values from the example no longer suit, and forgets them.
    std::vector<std::string> noteEdit(const Parameter& edited);

private:
    const Manifest& m_tool;
    const Preset* m_example = nullptr;
    std::set<std::string> m_names;
};

} // namespace tensorbench::ui
