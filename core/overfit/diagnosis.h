// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/overfit/checks.h"

#include <array>
#include <map>
#include <set>
#include <string_view>

namespace tensorbench::overfit {

struct CheckInfo {
    std::string_view name;
    /// What to look at when it fails.
    std::string_view advice;
    bool needsLanguageModel = false;
};

/// In the order of the report.
const std::array<CheckInfo, 12>& allChecks();

using Findings = std::map<std::string, Finding, std::less<>>;

class DiagnosisObserver : public TrainingObserver {
public:
    virtual void checkStarted(std::string_view name) = 0;
    /// All findings so far. A check that passed before training can fail after it.
    virtual void checkEnded(const Findings& findings) = 0;
    /// Once for each check, as soon as its finding is final.
    virtual void checkSettled(const CheckInfo& check, const Finding& finding) = 0;
    /// Something that is usually a bug, and fails no check.
    virtual void suspect(const std::string& text) = 0;
    /// The expected time of the checks that remain once training has ended.
    virtual void checksWillTake(double seconds) = 0;
    /// The run that the verdict rests on.
    virtual void trained(const Run& run) = 0;
    virtual void note(const std::string& text) = 0;
};

struct Diagnosis {
    Run run;
    Findings findings;

    /// The failed checks, causes before their symptoms.
    std::vector<std::string> failures() const;
};

/// Overfits the model and runs every check that is not in `skipped`.
Diagnosis diagnose(const Subject& subject, const TrainingOptions& options,
                   const std::set<std::string>& skipped, DiagnosisObserver& observer);

} // namespace tensorbench::overfit
