// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/study.h"

#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "core/base/stopwatch.h"
#include "core/base/units.h"
#include "core/memory/recipes/recipe.h"
#include "core/memory/snapshot/write_snapshot.h"
#include "plugins/batch/next_steps.h"
#include "plugins/batch/study_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace tensorbench::memory {
namespace {

class Study {
public:
    Study(const Job& job, models::Sizer& model, DryRuns& dryRuns, Question question)
        : m_job(job),
          m_model(model),
          m_dryRuns(dryRuns),
          m_dryRun(std::ref(dryRuns)),
          m_question(std::move(question)),
          m_target(m_question.target),
          m_report(job, m_question, model)
    {
    }

    void run()
    {
        try {
            study();
        } catch (const BatchStopsGrowing& stop) {
            limitTo(stop.size);
            run();
        }
    }

private:
    void study()
    {
        // Even a search by measurement alone uses a forecast for its time estimate, where that is cheap.
        if (!m_forecast && (m_question.mode != Mode::Measure || tracesQuickly() || m_question.config))
            makeForecast();
        if (m_question.mode != Mode::Measure && m_forecast)
            predict();
        else if (m_question.mode == Mode::Predict)
            runFailed("The step cannot be traced, and batch 1 does not fit in this machine's free memory, so "
                      "there is nothing to predict from.");
        if (m_question.mode != Mode::Predict)
            measure();
        if (!m_question.snapshotPath.empty())
            saveSnapshot();
    }

    void saveSnapshot()
    {
        if (!m_forecast)
            makeForecast();
        if (!m_forecast)
            runFailed(
                "The step cannot be traced or run here, so there is no prediction for --save-snapshot.");
        m_forecast->check(m_decidingBatch);
        const std::string subject = fmt::format("batch {} ({})", m_decidingBatch, m_target.name);
        writeFileAtomically(m_question.snapshotPath, snapshotPickle(m_forecast->trace(m_decidingBatch),
                                                                    m_target, "Predicted for " + subject));
        m_job.log(fmt::format("Saved the prediction for {} to {}.", subject, m_question.snapshotPath));
    }

    /// Keeps the search to the sizes that make_batch can give.
    void limitTo(std::int64_t largest)
    {
        if (largest == 1 || largest >= m_largestBatch.value_or(INT64_MAX))
            badInput("make_batch(size, config) gives the same batch for different sizes, so there is no "
                     "batch size to find. Return `size` samples from it.");
        m_job.warn(fmt::format("The batch stops growing at {0}: make_batch gives the same shapes for any "
                               "larger size. Give it more than {0} samples to find the memory's limit.",
                               largest));
        m_largestBatch = m_question.ceiling = largest;
        for (std::int64_t& batch : m_question.batches)
            batch = std::min(batch, largest);
    }

    bool tracesQuickly() const { return m_model.traits().engine == models::Engine::Native; }
    bool hasList() const { return !m_question.batches.empty(); }
    const Forecast* forecast() const { return m_forecast ? &*m_forecast : nullptr; }

    Guess inAutoMode(const Guess& guess) const
    {
        return m_question.mode == Mode::Auto && m_forecast ? guess : Guess();
    }

    SearchResult search(const Fits& fits, const Guess& guess = {}) const
    {
        SearchResult result =
            hasList() ? tryBatches(fits, m_question.batches) : searchBatch(fits, m_question.ceiling, guess);
        for (std::int64_t* batch : {&result.maxBatch, &result.firstFailure})
            *batch = *batch == 1 ? m_smallestBatch : *batch;
        return result;
    }

    void makeForecast()
    {
        m_job.progress(-1, "Tracing the training step");
        try {
            m_forecast.emplace(m_dryRun, m_question.settings, m_target,
                               !tracesQuickly() && !m_model.traits().isScript);
        } catch (const Untraceable& reason) {
            extrapolate(reason.what());
        }
    }

    /// These runs only feed the forecast, so they may use more than the limit. Planning for a card that is
    /// not here must not fill this machine, though.
    void extrapolate(const std::string& reason)
    {
        constexpr std::int64_t mostForPlanning = 2LL << 30;
        Target here = m_target.isGpu() && m_target.isHere() ? m_target : cpuTarget(std::nullopt);
        const auto refuse = [&] {
            runFailed("The step cannot be traced ({}), and real steps to extrapolate from would take over {} "
                      "here. Leave out --target, and run this on the card.",
                      reason, formatBytes(static_cast<double>(here.freeBytes)));
        };
        const Settings settings = tracedSettings(m_question.settings);
        if (!m_target.isHere()) {
            here.limit = here.freeBytes = std::min(here.freeBytes / 2, mostForPlanning);
            if (leastBytes(settings, m_model.traits().parameterCount) > static_cast<double>(here.limit))
                refuse();
        }
        TracesByBatch traces;
        for (const std::int64_t batch : {2, 3, 1}) {
            if (traces.size() == 2 || (batch == 3 && traces.empty()))
                continue;
            m_job.progress(-1, fmt::format("Running batch {} to extrapolate from", batch));
            try {
                if (Trial trial = m_model.measure(settings, batch, here, m_question.tokens); trial.trace)
                    traces[batch] =
                        m_dryRuns.completed(std::move(*trial.trace), m_question.settings, m_target);
            } catch (const ModelError&) {
                if (batch == 1) // Some steps cannot take a single sample.
                    continue;
                if (!m_target.isHere())
                    m_job.warn(fmt::format("The step cannot be traced ({}), so it ran on this CPU, and "
                                           "failed. If the error is the CPU's own, run this on the card.",
                                           reason));
                throw;
            }
        }
        if (traces.empty() && !m_target.isHere())
            refuse();
        if (traces.empty())
            return;
        m_report.extrapolated(reason, traces);
        m_forecast.emplace(std::move(traces), m_target);
    }

    void predict()
    {
        const SearchResult result = m_forecast->searchAndCheck([&] {
            return search([&](std::int64_t batch) { return m_forecast->usage(batch).fits(m_target); });
        });
        std::set<std::int64_t> sizes{result.maxBatch, result.firstFailure};
        if (hasList()) {
            sizes.insert(m_question.batches.begin(), m_question.batches.end());
            sizes.erase(sizes.upper_bound(std::max(result.maxBatch, result.firstFailure)), sizes.end());
        } else {
            sizes.insert(result.recommended());
            for (std::int64_t batch = 1; batch < result.maxBatch; batch *= 2)
                sizes.insert(batch);
        }
        sizes.erase(0);
        if (sizes.contains(1) && (tracesQuickly() || hasList()))
            m_forecast->check(1);
        for (const std::int64_t batch : sizes)
            showPrediction(batch);
        m_predictedMax = result.maxBatch;
        m_job.summary("predicted_max_batch", result.maxBatch);
        m_job.summary("prediction_method", m_forecast->isExtrapolated() ? "extrapolated" : "dry_run");
        conclude(result, Source::Predicted);
        if (m_question.mode == Mode::Auto)
            sendEstimate();
        if (!hasList() && (m_model.traits().isScript || m_model.stepFacts().samplesAreTokens))
            sweep();
    }

    void showPrediction(std::int64_t batch)
    {
        if (!m_shownPredictions.insert(batch).second)
            return;
        m_report.prediction(batch, m_forecast->usage(batch), m_forecast->trace(batch));
    }

    void sweep()
    {
        if (m_forecast->isExtrapolated() || std::exchange(m_hasSwept, true))
            return;
        m_job.progress(-1, "Tracing other sequence lengths");
        const std::int64_t seq = m_question.settings.seq;
        const std::int64_t positions = m_model.traits().positions;
        const std::int64_t longest = seq * (tracesQuickly() ? 16 : 2);
        try {
            sweepSequenceLengths(m_dryRun, m_question.settings, m_target, *m_forecast,
                                 {.shortest = seq / (tracesQuickly() ? 4 : 2),
                                  .longest = positions > 0 ? std::min(positions, longest) : longest,
                                  .ceiling = m_question.ceiling,
                                  .found = std::bind_front(&StudyReport::sequence, &m_report)});
        } catch (const Untraceable& reason) {
            m_job.log(fmt::format("Another sequence length could not be traced: {}", reason.what()));
        }
    }

    void measure()
    {
        const SearchResult result = search([&](std::int64_t batch) { return fits(batch); },
                                           inAutoMode([&] { return correctedGuess(); }));
        m_job.summary("measured_trials", m_trials.size());
        if ((result.outcome == Outcome::NothingFits || m_question.wantsAdvice) &&
            m_question.mode == Mode::Measure && !m_forecast)
            makeForecast();
        conclude(result, Source::Measured);
    }

    /// Some steps cannot take a single sample, as with BatchNorm. Batch 2 then stands in for batch 1.
    bool fits(std::int64_t batch)
    {
        try {
            return runTrial(std::max(batch, m_smallestBatch));
        } catch (const ModelError& error) {
            if (batch > 1 || m_smallestBatch > 1 ||
                (hasList() ? std::ranges::max(m_question.batches) : m_question.ceiling) == 1)
                throw;
            m_smallestBatch = 2;
            const bool twoFit = runTrial(2);
            m_job.warn(
                fmt::format("The step fails at batch 1 ({}), so the search starts at 2.", error.summary()));
            return twoFit;
        }
    }

    bool runTrial(std::int64_t batch)
    {
        if (m_trials.contains(batch))
            return m_trials.at(batch).fits;
        m_job.throwIfStopped();
        const std::optional<double> left = sendEstimate();
        m_job.progress(left ? m_secondsSpent / (m_secondsSpent + *left) : -1,
                       fmt::format("Trial {}: batch {}", m_trials.size() + 1, batch));
        const Stopwatch stopwatch;
        const Trial& trial = m_trials[batch] =
            m_model.measure(m_question.settings, batch, m_target, m_question.tokens);
        m_secondsSpent += stopwatch.seconds();
        if (trial.secondsPerStep)
            m_secondsPerSample = 2 * *trial.secondsPerStep / static_cast<double>(batch);
        if (m_question.mode == Mode::Auto && m_forecast)
            showPrediction(batch);
        m_report.trial(trial);
        return trial.fits;
    }

    /// The predicted maximum, corrected linearly by the two largest measured peaks.
    std::int64_t correctedGuess() const
    {
        std::vector<std::pair<double, double>> points;
        for (const auto& [batch, trial] : m_trials)
            if (trial.secondsPerStep)
                points.emplace_back(m_forecast->usage(batch).allocated, trial.usage->allocated);
        if (points.empty())
            return m_predictedMax;
        const auto [predicted, measured] = points.back();
        const auto before = points.size() > 1 ? points[points.size() - 2] : std::pair(0.0, 0.0);
        const bool rises = predicted > before.first && measured > before.second;
        const double slope = rises ? (predicted - before.first) / (measured - before.second) : 1;
        const double limit = predicted + (static_cast<double>(m_target.tensorLimit()) - measured) * slope;
        return m_forecast->search(m_question.ceiling, std::llround(limit) + m_target.contextBytes).maxBatch;
    }

    /// Simulates the rest of the search with the forecast, and adds up the time of its trials.
    std::optional<double> sendEstimate()
    {
        if (!m_secondsPerSample && m_forecast && m_question.expectedSeconds) {
            const Trace trace = m_forecast->trace(3);
            m_secondsPerSample = (trace.seconds > 0 ? trace.seconds : m_question.expectedSeconds(trace)) / 3;
        }
        if (!m_secondsPerSample || !(m_forecast || hasList()))
            return std::nullopt;
        constexpr double startUp = 1;
        double seconds = 0;
        const auto rehearse = [&](std::int64_t batch) {
            if (m_trials.contains(batch))
                return m_trials.at(batch).fits;
            seconds += startUp + *m_secondsPerSample * static_cast<double>(batch);
            return !m_forecast || m_forecast->usage(batch).fits(m_target);
        };
        search(rehearse, inAutoMode([&] { return m_predictedMax; }));
        seconds = std::max(seconds, startUp);
        m_job.estimate(seconds);
        return seconds;
    }

    Conclusion conclusionOf(const SearchResult& result, Source source)
    {
        Conclusion conclusion{
            .result = result, .source = source, .checkpointing = m_question.settings.checkpointing};
        const std::int64_t batch = m_decidingBatch = result.decidingBatch();
        const Trial* trial = source == Source::Measured ? &m_trials.at(batch) : nullptr;
        if (trial && trial->secondsPerStep) {
            conclusion.usage = trial->usage;
            conclusion.usageSource = Source::Measured;
            conclusion.secondsPerStep = trial->secondsPerStep;
        } else if (m_forecast) {
            if (trial)
                m_forecast->check(batch);
            conclusion.usage = m_forecast->usage(batch);
        }
        if (!trial) {
            conclusion.isExtrapolated = m_forecast->isExtrapolated();
            if (!conclusion.isExtrapolated && !m_forecast->isChecked(batch))
                conclusion.unchecked = m_forecast->checkFailure(batch);
        }
        if (const bool isMeasured = trial && trial->trace; isMeasured || m_forecast) {
            const Trace trace = isMeasured ? *trial->trace : m_forecast->trace(batch);
            // A script is free to ignore config["grad_checkpoint"], and some models have none.
            conclusion.checkpointing = std::ranges::count(trace.spans, Phase::Recompute, &Span::phase) > 0;
        }
        if (result.maxBatch > 0 && m_forecast && !m_forecast->isExtrapolated())
            conclusion.estimatedSamplesPerSecond = m_forecast->samplesPerSecond(batch);
        return conclusion;
    }

    void conclude(const SearchResult& result, Source source)
    {
        Conclusion conclusion = conclusionOf(result, source);
        conclusion.step = m_model.stepFacts();
        conclusion.isLargestBatch = result.maxBatch == m_largestBatch;
        conclusion.recommended = recommendedBatch(result, conclusion.usage, m_target);
        if (result.firstFailure == m_smallestBatch || m_question.wantsAdvice)
            conclusion.remedies = remedies();
        if (m_question.globalBatch)
            conclusion.accumulation = planAccumulation(*m_question.globalBatch / m_question.settings.gpus,
                                                       result, conclusion.recommended, forecast(), m_target);
        if (m_question.config)
            conclusion.verdict =
                judgeConfig(*m_question.config, m_question.settings, result, source == Source::Measured,
                            m_forecast ? &*m_forecast : nullptr, m_target);
        m_report.conclude(conclusion);
        if (source == Source::Measured || m_question.mode == Mode::Predict)
            offerNextSteps(m_job, m_question, conclusion);
        // The timeline is large, so it follows the answer.
        if (m_question.wantsExplanation)
            explain(result.decidingBatch(), source);
    }

    void explain(std::int64_t batch, Source source)
    {
        if (source == Source::Measured && m_trials.at(batch).trace) {
            const Trace& measured = *m_trials.at(batch).trace;
            m_report.explain(m_forecast ? describedLike(measured, m_forecast->trace(batch)) : measured, batch,
                             source);
        } else if (m_forecast) {
            m_report.explain(m_forecast->trace(batch), batch, Source::Predicted);
        }
    }

    const std::vector<Remedy>& remedies()
    {
        if (m_remedies)
            return *m_remedies;
        m_remedies.emplace();
        if (!m_forecast || m_forecast->isExtrapolated()) {
            if (m_question.wantsAdvice)
                m_job.warn("--advice has no effect: other recipes are compared by tracing, and this step "
                           "cannot be traced.");
            return *m_remedies;
        }
        m_job.progress(-1, "Looking for settings that fit");
        try {
            m_remedies = findRemedies(
                m_dryRun, {m_question.settings, m_target, m_smallestBatch, m_question.ceiling,
                           m_model.traits().parameterCount, m_model.stepFacts(), m_question.wantsAdvice,
                           ownLimitOf(m_question), std::bind_front(canBeAskedFor, std::cref(m_question))});
        } catch (const Untraceable& reason) {
            m_job.warn(fmt::format("Other settings could not be traced: {}", reason.what()));
        }
        if (!m_dryRuns.pythonFault().empty())
            m_job.warn("LoRA and other recipes of the Python engine were not tried. " +
                       m_dryRuns.pythonFault());
        return *m_remedies;
    }

    const Job& m_job;
    models::Sizer& m_model;
    DryRuns& m_dryRuns;
    DryRun m_dryRun;
    Question m_question;
    const Target& m_target;
    StudyReport m_report;
    std::optional<Forecast> m_forecast;
    std::int64_t m_predictedMax = 0;
    std::int64_t m_decidingBatch = 0; ///< Of the latest conclusion.
    std::int64_t m_smallestBatch = 1;
    std::optional<std::int64_t> m_largestBatch; ///< The most samples that a script's make_batch gives.
    bool m_hasSwept = false;
    std::set<std::int64_t> m_shownPredictions;
    std::map<std::int64_t, Trial> m_trials;
    std::optional<std::vector<Remedy>> m_remedies;
    std::optional<double> m_secondsPerSample; ///< For both steps of a trial.
    double m_secondsSpent = 0;
};

} // namespace

void runStudy(const Job& job, models::Sizer& model, DryRuns& dryRuns, const Question& question)
{
    Study(job, model, dryRuns, question).run();
}

} // namespace tensorbench::memory
