// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <tensorbench/plugin.h>

namespace tensorbench {

/// Gathers an object's members, where inserting them into an ordered object would take quadratic time.
class ObjectBuilder {
public:
    void set(std::string key, Json value) { m_members.emplace_back(std::move(key), std::move(value)); }
    /// Of two members with one key, the first gives the place and the second the value, as in Python.
    Json finish();

private:
    std::vector<std::pair<std::string, Json>> m_members;
};

} // namespace tensorbench
