// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/diagnosis.h"

#include <algorithm>

namespace tensorbench::overfit {
namespace {

using models::Mode;

class Checklist {
public:
    Checklist(const Subject& subject, const std::set<std::string>& skipped, DiagnosisObserver& observer)
        : m_observer(observer)
    {
        for (const CheckInfo& check : allChecks()) {
            const std::string name(check.name);
            if (skipped.contains(name))
                m_findings[name] = {Result::Skipped, "Left out with --skip"};
            else if (check.needsLanguageModel && !subject.isLanguageModel())
                m_findings[name] = {Result::Skipped,
                                    "Not a language model: " + subject.traits().notLanguageModel};
            else
                m_open.insert(name);
        }
    }

    /// A check can run more than once. A failure is final, and a pass outranks a skip.
    void run(const std::string& name, const std::function<Finding()>& check)
    {
        if (!m_open.contains(name))
            return;
        m_observer.checkStarted(name);
        Finding finding = attempt(check);
        if (finding.result == Result::Fail)
            m_open.erase(name);
        if (finding.result != Result::Skipped || !passed(name))
            m_findings[name] = std::move(finding);
        m_observer.checkEnded(m_findings);
    }

    bool passed(const std::string& name) const
    {
        return m_findings.contains(name) && m_findings.at(name).result == Result::Pass;
    }
    const Findings& findings() const { return m_findings; }

private:
    /// A check asks things of a script that training does not, such as float64, and it need not support them.
    Finding attempt(const std::function<Finding()>& check) const
    {
        try {
            return check();
        } catch (const ModelError& error) {
            m_observer.note(error.what());
            return {Result::Skipped, "The model cannot run it: " + error.summary(),
                    "The log has the traceback."};
        }
    }

    DiagnosisObserver& m_observer;
    std::set<std::string> m_open;
    Findings m_findings;
};

} // namespace

const std::array<CheckInfo, 9>& allChecks()
{
    static constexpr std::array<CheckInfo, 9> checks{{
        {"initial_loss",
         "Look at the scale of the output layer, and of a tied embedding: nn.Embedding starts at a deviation "
         "of 1, "
         "where 0.02 is usual.",
         true},
        {"causality",
         "Look at the attention mask, the axis of the softmax, and any mean or norm that runs along the "
         "sequence.",
         true},
        {"batch_independence", "Look for a view or reshape that needs a transpose first, a wrong "
                               "batch_first, or a mean over the batch."},
        {"label_shift", "Look at how the loss pairs the logits at each position with the token after it.",
         true},
        {"gradient_coverage", "Look for a detach(), a no_grad() or an unused layer; set requires_grad=False "
                              "on what is frozen on purpose."},
        {"parameters_move", "Look at which parameters the optimizer is given, and at their group's rate; set "
                            "requires_grad=False on what "
                            "is frozen on purpose."},
        {"gradient_check", "Look at any custom backward(), detach() or use of .data."},
        {"finite", "Look there for a division by zero, a log or root of zero, or a fully masked row; else "
                   "lower the rate."},
        {"generation",
         "If the other checks pass and every token matches, look for what depends on the length of the "
         "input, such as "
         "a cache or a scale.",
         true},
    }};
    return checks;
}

std::vector<std::string> Diagnosis::failures() const
{
    std::vector<std::string> names{"finite",         "batch_independence", "causality",
                                   "label_shift",    "gradient_coverage",  "parameters_move",
                                   "gradient_check", "initial_loss",       "generation"};
    std::erase_if(names, [&](const std::string& name) { return findings.at(name).result != Result::Fail; });
    return names;
}

Diagnosis diagnose(const Subject& subject, const TrainingOptions& options,
                   const std::set<std::string>& skipped, DiagnosisObserver& observer)
{
    const Attempt first = firstAttempt(subject, options);
    const auto startTraining = [&] {
        return subject.model().startTraining(first.method, first.rate, first.overridesOwnRate);
    };
    Checklist checks(subject, skipped, observer);
    const auto checkDependence = [&](Mode mode) {
        checks.run("causality", [&] { return checkCausality(subject, mode); });
        checks.run("batch_independence", [&] { return checkBatchIndependence(subject, mode); });
    };

    const models::OptimizerChoice optimizer = startTraining();
    const double freshEntropy = subject.isLanguageModel() ? crossEntropy(subject, subject.batch().tokens) : 0;
    checkDependence(Mode::Training);
    checks.run("label_shift", [&] { return checkLabelShift(subject); });

    const Run run = overfit(subject, options, optimizer, observer);
    observer.trained(run);
    checks.run("initial_loss", [&] { return checkInitialLoss(subject, freshEntropy, run); });
    checks.run("finite", [&] { return checkFinite(subject, run); });
    checks.run("parameters_move", [&] { return checkParametersMove(subject, run); });
    if (!checks.passed("label_shift") && !run.nonFinite)
        checks.run("label_shift", [&] { return checkLearntShift(subject, run); });
    checks.run("generation", [&] {
        return run.nonFinite ? Finding{Result::Skipped, "Training ended in NaN or infinity"}
                             : checkGeneration(subject);
    });

    // Trained weights show what a layer that starts at zero hides, but ruined ones show nothing.
    if (run.nonFinite || run.losses.back() > run.losses.front()) {
        subject.model().reset();
        startTraining();
    }
    checkDependence(Mode::Evaluation);
    checks.run("gradient_coverage", [&] { return checkGradientCoverage(subject, run); });
    checks.run("gradient_check", [&] { return checkGradients(subject, run); });
    observer.checkEnded(checks.findings());
    return {run, checks.findings()};
}

} // namespace tensorbench::overfit
