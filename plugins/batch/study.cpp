// SPDX-License-Identifier: GPL-3.0-or-later
#include "plugins/batch/study.h"

#include "core/base/stopwatch.h"
#include "plugins/batch/study_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tensorbench::memory {
namespace {

class Study {
public:
    Study(const Job& job, Workload& workload, const Question& question)
        : m_job(job),
          m_workload(workload),
          m_question(question),
          m_target(question.target),
          m_report(job, question, workload)
    {
    }

    void run()
    {
        // Even a search by measurement alone uses a cheap forecast, for its time estimate.
        if (m_question.mode != Mode::Measure || !m_workload.isScript())
            makeForecast();
        if (m_question.mode != Mode::Measure && m_forecast)
            predict();
        else if (m_question.mode == Mode::Predict)
            throw std::runtime_error(
                "The step cannot be traced, and batch 1 does not fit in this machine's free "
                "memory, so there is nothing to predict from.");
        if (m_question.mode != Mode::Predict)
            measure();
    }

private:
    bool hasList() const { return !m_question.batches.empty(); }
    const Forecast* forecast() const { return m_forecast ? &*m_forecast : nullptr; }

    SearchResult search(const Fits& fits, const Guess& guess) const
    {
        if (hasList())
            return tryBatches(fits, m_question.batches);
        return searchBatch(fits, m_question.ceiling,
                           m_question.mode == Mode::Auto && m_forecast ? guess : Guess());
    }

    void makeForecast()
    {
        m_job.progress(-1, "Tracing the training step");
        try {
            m_forecast.emplace(m_workload, m_question.settings, m_target);
        } catch (const Untraceable& reason) {
            extrapolate(reason.what());
        }
    }

    /// These runs only feed the forecast, so they may use all the memory that is free.
    void extrapolate(const std::string& reason)
    {
        const Target here = m_target.isGpu() && m_target.isHere() ? m_target : cpuTarget(std::nullopt);
        TracesByBatch traces;
        for (const std::int64_t batch : {2, 3, 1}) {
            if (traces.size() == 2 || (batch == 3 && traces.empty()))
                continue;
            m_job.progress(-1, fmt::format("Running batch {} to extrapolate from", batch));
            if (Trial trial = m_workload.measure(m_question.settings, batch, here); trial.trace)
                traces[batch] = std::move(*trial.trace);
        }
        if (traces.empty())
            return;
        m_report.extrapolated(reason, traces);
        m_forecast.emplace(std::move(traces), m_target);
    }

    void predict()
    {
        SearchResult result;
        if (hasList()) {
            const auto [smallest, largest] = std::ranges::minmax(m_question.batches);
            m_forecast->check(largest);
            if (smallest == 1)
                m_forecast->check(1);
            result =
                tryBatches([&](std::int64_t batch) { return showPrediction(batch); }, m_question.batches);
        } else {
            result = m_forecast->searchAndCheck(m_question.ceiling);
            std::set<std::int64_t> sizes{result.recommended(), result.maxBatch, result.firstFailure};
            for (std::int64_t batch = 1; batch < result.maxBatch; batch *= 2)
                sizes.insert(batch);
            sizes.erase(0);
            if (!m_workload.isScript())
                m_forecast->check(1);
            for (const std::int64_t batch : sizes)
                showPrediction(batch);
        }
        m_predictedMax = result.maxBatch;
        m_job.summary("predicted_max_batch", result.maxBatch);
        m_job.summary("prediction_method", m_forecast->isExtrapolated() ? "extrapolated" : "dry_run");
        conclude(result, Source::Predicted);
        if (m_question.mode == Mode::Auto)
            sendEstimate();
        if (!hasList())
            sweep();
    }

    bool showPrediction(std::int64_t batch)
    {
        const Trace trace = m_forecast->trace(batch);
        const Usage usage = usageOn(m_target, trace);
        if (m_shownPredictions.insert(batch).second)
            m_report.prediction(batch, usage, trace);
        return usage.fits(m_target);
    }

    void sweep()
    {
        if (m_forecast->isExtrapolated())
            return;
        m_job.progress(-1, "Tracing other sequence lengths");
        try {
            sweepSequenceLengths(
                m_workload, m_question.settings, m_target, *m_forecast, m_question.ceiling,
                [&](std::int64_t seq, std::int64_t batch) { m_report.sequence(seq, batch); });
        } catch (const Untraceable& reason) {
            m_job.log(fmt::format("Another sequence length could not be traced: {}", reason.what()));
        }
    }

    void measure()
    {
        const SearchResult result =
            search([&](std::int64_t batch) { return runTrial(batch); }, [&] { return correctedGuess(); });
        m_job.summary("measured_trials", m_trials.size());
        if (result.outcome == Outcome::NothingFits && m_question.mode == Mode::Measure && !m_forecast)
            makeForecast();
        conclude(result, Source::Measured);
    }

    bool runTrial(std::int64_t batch)
    {
        m_job.throwIfStopped();
        const std::optional<double> left = sendEstimate();
        m_job.progress(left ? m_secondsSpent / (m_secondsSpent + *left) : -1,
                       fmt::format("Trial {}: batch {}", m_trials.size() + 1, batch));
        const Stopwatch stopwatch;
        const Trial& trial = m_trials[batch] = m_workload.measure(m_question.settings, batch, m_target);
        m_secondsSpent += stopwatch.seconds();
        if (trial.secondsPerStep)
            m_secondsPerSample = 2 * *trial.secondsPerStep / static_cast<double>(batch);
        if (m_question.mode == Mode::Auto && m_forecast)
            showPrediction(batch);
        m_report.trial(trial);
        return trial.fits;
    }

    /// The predicted maximum, after the forecast is bent through the two largest peaks that were measured.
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

    /// Rehearses the rest of the search against the forecast, and adds up the trials that it would run.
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
        search(rehearse, [&] { return m_predictedMax; });
        seconds = std::max(seconds, startUp);
        m_job.estimate(seconds);
        return seconds;
    }

    Conclusion conclusionOf(const SearchResult& result, Source source)
    {
        Conclusion conclusion{.result = result, .source = source};
        const std::int64_t batch = result.maxBatch > 0 ? result.maxBatch : result.firstFailure;
        const Trial* trial = source == Source::Measured ? &m_trials.at(batch) : nullptr;
        if (trial && trial->secondsPerStep) {
            conclusion.usage = trial->usage;
            conclusion.usageSource = Source::Measured;
            conclusion.secondsPerStep = trial->secondsPerStep;
        } else if (m_forecast) {
            m_forecast->check(batch);
            conclusion.usage = m_forecast->usage(batch);
        }
        if (trial && trial->trace)
            m_report.explain(*trial->trace, batch, Source::Measured);
        else if (m_forecast)
            m_report.explain(m_forecast->trace(batch), batch, Source::Predicted);
        return conclusion;
    }

    void conclude(const SearchResult& result, Source source)
    {
        Conclusion conclusion = conclusionOf(result, source);
        if (result.firstFailure == 1)
            conclusion.remedies = remedies();
        if (m_question.globalBatch)
            conclusion.accumulation = planAccumulation(*m_question.globalBatch, result, forecast(), m_target);
        m_report.conclude(conclusion);
    }

    const std::vector<Remedy>& remedies()
    {
        if (m_remedies)
            return *m_remedies;
        m_remedies.emplace();
        if (!m_forecast)
            return *m_remedies;
        m_job.progress(-1, "Looking for settings that fit");
        try {
            if (!m_forecast->isExtrapolated())
                m_remedies = findRemedies(m_workload, m_question.settings, m_target);
        } catch (const Untraceable& reason) {
            m_job.log(fmt::format("Other settings could not be traced: {}", reason.what()));
        }
        if (const auto card = m_target.isGpu() ? findLargerCard(*m_forecast) : std::nullopt)
            m_remedies->push_back(*card);
        return *m_remedies;
    }

    const Job& m_job;
    Workload& m_workload;
    const Question& m_question;
    const Target& m_target;
    StudyReport m_report;
    std::optional<Forecast> m_forecast;
    std::int64_t m_predictedMax = 0;
    std::set<std::int64_t> m_shownPredictions;
    std::map<std::int64_t, Trial> m_trials;
    std::optional<std::vector<Remedy>> m_remedies;
    std::optional<double> m_secondsPerSample; ///< For both steps of a trial.
    double m_secondsSpent = 0;
};

} // namespace

void runStudy(const Job& job, Workload& workload, const Question& question)
{
    Study(job, workload, question).run();
}

} // namespace tensorbench::memory
