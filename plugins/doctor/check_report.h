// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "plugins/doctor/check.h"

#include <map>

namespace tensorbench::doctor {

/// Words the findings as text and as tables. All that it sends is redacted.
class CheckReport {
public:
    explicit CheckReport(const Job& job);

    /// Adds to the report's environment, and prints what the checks run on.
    void describeMachine(const Json& facts);
    void add(const Check& check, const Finding& finding);
    /// `place` is "the CPU" or the card. It is empty where there is no GPU to test.
    void conclude(const std::string& place) const;

private:
    std::string repeatCommand(const std::string& name) const;

    const Job& m_job;
    Json m_device;
    int m_passed = 0;
    int m_skipped = 0;
    std::size_t m_couldNotRun = 0;
    std::vector<std::string> m_failed;
    std::string m_firstReason;
    std::map<std::string, std::string> m_firstToSay; ///< The first failed check with each evidence.
};

} // namespace tensorbench::doctor
