// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/overfit/diagnosis.h"

#include "core/base/stopwatch.h"

#include <fmt/format.h>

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
            m_open.insert(name);
            if (skipped.contains(name))
                run(name, [] { return Finding{Result::Skipped, "Left out on request"}; });
            else if (check.needsLanguageModel && !subject.isLanguageModel())
                run(name, [&] {
                    return Finding{Result::Skipped,
                                   "Not a language model: " + subject.traits().notLanguageModel};
                });
        }
    }

    /// For a check that runs again later. A failure is final, and a pass outranks a skip.
    void runFirst(const std::string& name, const std::function<Finding()>& check)
    {
        if (!isOpen(name))
            return;
        m_observer.checkStarted(name);
        Finding finding = attempt(check);
        const bool failed = finding.result == Result::Fail;
        if (finding.result != Result::Skipped || finding.isSuspicious || !passed(name))
            m_findings[name] = std::move(finding);
        m_observer.checkEnded(m_findings);
        if (failed)
            settle(name);
    }

    void run(const std::string& name, const std::function<Finding()>& check)
    {
        runFirst(name, check);
        settle(name);
    }

    void settle(const std::string& name)
    {
        if (m_open.erase(name) == 0)
            return;
        const Finding& finding = m_findings.at(name);
        m_observer.checkSettled(*std::ranges::find(allChecks(), name, &CheckInfo::name), finding);
        if (finding.isSuspicious)
            m_observer.suspect(finding.evidence + ".");
    }

    void lookFor(const char* what, const std::function<std::optional<std::string>()>& search) const
    {
        try {
            if (const auto text = search())
                m_observer.suspect(*text);
        } catch (const ModelError& error) {
            m_observer.note(fmt::format("The model cannot run the search for {}: {}", what, error.summary()));
        }
    }

    bool isOpen(const std::string& name) const { return m_open.contains(name); }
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

void checkWiring(const Subject& subject, Checklist& checks)
{
    std::optional<models::Wiring> observed;
    const auto wiring = [&]() -> const models::Wiring& {
        return observed ? *observed : observed.emplace(subject.model().wiring(subject.batch()));
    };
    checks.run("registration", [&] { return checkRegistration(subject, wiring()); });
    checks.run("single_softmax", [&] { return checkSingleSoftmax(wiring()); });
    // A library's class shares layers only by design, and its batches are made here.
    if (subject.traits().isScript) {
        checks.lookFor("reused layers", [&] { return suspectReusedLayers(subject, wiring()); });
        checks.lookFor("constant labels", [&] { return suspectConstantLabels(subject, wiring()); });
    }
}

/// The expected seconds of the two long checks after training, from the time of one forward pass.
struct LongChecks {
    double generation = 0;
    double gradients = 0;
};

LongChecks timeLongChecks(const Subject& subject, const Checklist& checks)
{
    if (subject.isSmall())
        return {};
    // A pass in float64 reads twice the bytes, and computes at under half the speed.
    constexpr double float64Cost = 2.5;
    const Stopwatch watch;
    subject.model().loss(subject.batch());
    const double pass = watch.seconds();
    return {checks.isOpen("generation") ? pass * static_cast<double>(subject.text().positions()) : 0,
            checks.isOpen("gradient_check") ? pass * float64Cost * gradientCheckPasses(subject) : 0};
}

} // namespace

const std::array<CheckInfo, 12>& allChecks()
{
    static constexpr std::array<CheckInfo, 12> checks{{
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
        {"registration",
         "Keep layers in an nn.ModuleList or nn.ModuleDict, not in a list or dict, and assign an "
         "nn.Parameter without calling .to() on it."},
        {"determinism",
         "Look for F.dropout() or attention's dropout_p without self.training, or a Dropout that eval() "
         "misses because it is not registered or is made inside forward()."},
        {"single_softmax", "Remove the softmax from the model's output: a cross-entropy takes raw logits."},
    }};
    return checks;
}

std::vector<std::string> Diagnosis::failures() const
{
    std::vector<std::string> names{
        "registration",    "finite",         "single_softmax", "batch_independence",
        "causality",       "label_shift",    "determinism",    "gradient_coverage",
        "parameters_move", "gradient_check", "initial_loss",   "generation"};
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
        const auto run = mode == Mode::Training ? &Checklist::runFirst : &Checklist::run;
        (checks.*run)("causality", [&] { return checkCausality(subject, mode); });
        (checks.*run)("batch_independence", [&] { return checkBatchIndependence(subject, mode); });
        (checks.*run)("determinism", [&] { return checkDeterminism(subject); });
    };

    const models::OptimizerChoice optimizer = startTraining();
    const double freshEntropy = subject.isLanguageModel() ? crossEntropy(subject, subject.batch().tokens) : 0;
    checkWiring(subject, checks);
    checks.runFirst("label_shift", [&] { return checkLabelShift(subject); });
    if (checks.passed("label_shift"))
        checks.settle("label_shift");
    const Stopwatch dependenceTime;
    checkDependence(Mode::Training);
    const double dependence = dependenceTime.seconds();
    const LongChecks later = timeLongChecks(subject, checks);
    observer.checksWillTake(later.generation + dependence + later.gradients);

    const Run run = overfit(subject, options, optimizer, observer);
    observer.trained(run);
    checks.run("initial_loss", [&] { return checkInitialLoss(subject, freshEntropy, run); });
    checks.run("finite", [&] { return checkFinite(subject, run); });
    checks.run("parameters_move", [&] { return checkParametersMove(subject, run); });
    if (!run.nonFinite)
        checks.run("label_shift", [&] { return checkLearntShift(subject, run); });
    checks.settle("label_shift");
    checks.run("generation", [&] {
        if (run.fit.isPartial)
            return Finding{Result::Skipped, "The few trainable weights learnt only part of the text"};
        return run.nonFinite ? Finding{Result::Skipped, "Training ended in NaN or infinity"}
                             : checkGeneration(subject);
    });

    // Trained weights show what a layer that starts at zero hides, but ruined ones show nothing.
    if (run.nonFinite || run.losses.back() > run.losses.front()) {
        subject.model().reset();
        startTraining();
    }
    observer.checksWillTake(dependence + later.gradients);
    checkDependence(Mode::Evaluation);
    if (subject.traits().isScript)
        checks.lookFor("position information", [&] { return suspectMissingPositions(subject); });
    checks.run("gradient_coverage", [&] { return checkGradientCoverage(subject, run); });
    observer.checksWillTake(later.gradients);
    checks.run("gradient_check", [&] { return checkGradients(subject, run); });
    return {run, checks.findings()};
}

} // namespace tensorbench::overfit
