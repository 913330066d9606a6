// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/units.h"
#include "plugins/overfit/overfit_report.h"
#include "plugins/overfit/run_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

// The sentences that judge a finished run: its warnings and its answer.
namespace tensorbench {
namespace {

std::int64_t passCount(const overfit::Diagnosis& diagnosis)
{
    return std::ranges::count(diagnosis.findings, overfit::Result::Pass,
                              [](const auto& entry) { return entry.second.result; });
}

std::string uncapitalised(std::string sentence)
{
    sentence.front() = static_cast<char>(std::tolower(sentence.front()));
    return sentence;
}

} // namespace

void OverfitReport::warnAbout(const overfit::Run& run) const
{
    const overfit::Fit& fit = run.fit;
    if (m_subject.traits().ownOptimizer && m_job.get<std::string>("optimizer") != "auto")
        m_job.warn("--optimizer has no effect: the script brings its own.");
    if (m_job.has("lr") && !run.optimizer.rate)
        m_job.warn(
            "--lr may have no effect: the script's train_step shows no optimizer whose rate could be set.");
    if (m_subject.traits().ownOptimizer && m_tried.size() > 1 && run.attempt.overridesOwnRate && fit.passed) {
        m_job.warn(
            fmt::format("The script's own {} did not memorise the batch in time, so the test used a rate of "
                        "{:g}.",
                        describeOptimizer(m_tried.front()), run.attempt.rate));
    }
    if (fit.isPartial) {
        m_job.warn(
            fmt::format("Only {} of {} tokens match. That passes, because the loss falls and the model "
                        "trains only {} weights; --threshold sets a firm limit.",
                        fit.matched, fit.predictions.size(),
                        formatCount(static_cast<double>(m_subject.trainableCount()))));
    } else if (fit.passed && !fit.reachedThreshold) {
        m_job.warn(fmt::format(
            "The loss stays above {:.3g}. That passes, because {}; --threshold sets a firm limit.",
            fit.threshold,
            m_subject.isLanguageModel() ? "every token matches and frozen layers can cap the logits"
                                        : "it fell by more than half and its floor is unknown"));
    }
    const auto& ids = m_subject.text().ids();
    if (!fit.passed && m_subject.isLanguageModel() && ids[0] == ids[1]) {
        m_job.warn(
            "The text starts with a repeated character, and a model with relative positions, such as RoPE, "
            "cannot count those. Start it with two different ones.");
    }
}

std::string OverfitReport::describeFit(const overfit::Run& run) const
{
    const std::string tokens = m_subject.isLanguageModel() ? fmt::format(", {} of {} tokens", run.fit.matched,
                                                                         run.fit.predictions.size())
                                                           : "";
    return fmt::format("loss {:.3g} → {:.3g}{}, in {} step{} of {}", run.losses.front(), run.fit.loss, tokens,
                       run.losses.size(), run.losses.size() == 1 ? "" : "s",
                       describeOptimizer(run.optimizer));
}

std::string OverfitReport::describeVerdict(const overfit::Diagnosis& diagnosis) const
{
    const overfit::Run& run = diagnosis.run;
    const std::vector<std::string> failures = diagnosis.failures();
    // A model that has not learnt the text cannot generate it, so that failure names no cause.
    if (!failures.empty() && (run.fit.passed || failures.front() != "generation")) {
        const char* success = run.fit.isPartial ? "learns, but" : "overfits, but";
        return fmt::format("The model {} {} fails: {}.", run.fit.passed ? success : "does not overfit, and",
                           failures.front(), uncapitalised(diagnosis.findings.at(failures.front()).evidence));
    }
    if (!run.fit.passed) {
        const bool stalls = m_subject.isLanguageModel() && run.fit.matched == m_subject.text().positions();
        return fmt::format("The model does not overfit ({}): {}.", describeFit(run),
                           stalls
                               ? "try more steps, or look for something that caps the logits"
                               : "try more steps or a sweep of the rate, or look at the sign of the update");
    }
    const auto passes = passCount(diagnosis);
    const auto skips = std::ssize(diagnosis.findings) - passes;
    const std::string success =
        fmt::format("model {} ({}) and {}", run.fit.isPartial ? "learns" : "overfits", describeFit(run),
                    skips == 0 ? fmt::format("passes all {} checks", passes)
                               : fmt::format("passes {} checks, with {} skipped", passes, skips));
    if (m_suspicions.empty())
        return fmt::format("No fault found: the {}.", success);
    return fmt::format("The {}, but {}", success, uncapitalised(m_suspicions.front()));
}

void OverfitReport::conclude(const overfit::Diagnosis& diagnosis) const
{
    const overfit::Run& run = diagnosis.run;
    const std::vector<std::string> failures = diagnosis.failures();
    m_job.headline({"checks_passed", "", "Checks passed"}, passCount(diagnosis));
    m_job.headline({"checks_failed", "", "Checks failed"}, failures.size());
    std::string answer = describeVerdict(diagnosis);
    if (m_subject.isShallowCopy()) {
        answer += fmt::format(
            " This was a shallow copy{}, with {} of the model's {} parameters{}.",
            m_subject.traits().isScript ? "" : " with fresh weights",
            formatCount(static_cast<double>(m_subject.parameterCount())),
            formatCount(static_cast<double>(m_subject.traits().shallowCopy.fullParameterCount)),
            m_job.get<bool>("shallow") ? "" : ", since the whole model does not fit in the free memory");
    }
    m_job.answer(answer);
    if (!run.fit.passed)
        m_job.failCheck(fmt::format("The batch is not memorised: {}.", describeFit(run)));
    for (const std::string& name : failures)
        m_job.failCheck(fmt::format("The model does not pass the check '{}'.", name));
}

} // namespace tensorbench
