// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/race.h"

#include "core/embedding/random.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tensorbench::embedding {
namespace {

/// The lookups that warm the caches: enough to reload the small tables and the page tables.
constexpr std::size_t settlingLookups = 500'000;
constexpr int trialRounds = 3;
/// A variant replaces the default one only if it takes less than this fraction of the default's time.
constexpr double trialMargin = 0.97;

double meanOf(const std::vector<double>& values)
{
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

struct Runner {
    std::unique_ptr<Lookup> lookup;
    std::vector<double> batchSeconds{};
    std::vector<double> runMedians{};
};

class Race {
public:
    Race(const Problem& problem, ThreadTeam& team, RequestSource requests, const RaceRules& rules,
         const Heartbeat& heartbeat)
        : m_problem(problem),
          m_team(team),
          m_requests(std::move(requests)),
          m_rules(rules),
          m_heartbeat(heartbeat),
          m_random(rules.seed),
          m_settling(draw(settlingLookups))
    {
        // Tables that fit in the cache stay there in real use too.
        const std::size_t cacheBytes = lastLevelCacheBytes();
        if (rules.sharesCaches && problem.tables.memory().size() > cacheBytes)
            m_evictor.assign(2 * cacheBytes, 1);
    }

    RaceResult run(const std::vector<Entrant>& entrants, const RunObserver& observer)
    {
        std::vector<Runner> runners;
        runners.reserve(entrants.size());
        for (const Entrant& entrant : entrants)
            runners.push_back({fastestVariant(entrant)});

        std::vector<Batch> batches;
        std::vector<double> lookups;
        for (int run = 0; run < m_rules.warmupRuns + m_rules.testRuns; ++run) {
            batches.clear();
            batches = draw(std::numeric_limits<std::size_t>::max());
            observer(run, runRound(runners, batches, run >= m_rules.warmupRuns));
            for (std::size_t batch = 0; batch < batches.size() && run >= m_rules.warmupRuns; ++batch)
                lookups.push_back(static_cast<double>(batches[batch].indices.size()));
        }

        RaceResult result{.lastBatch = batches.back(),
                          .lastOutput = runners[0].lookup->output(),
                          .lookupsPerBatch = meanOf(lookups),
                          .hasEvenBatches = haveEvenSizes(lookups)};
        for (const Batch& batch : batches)
            result.cacheLineBytes += cacheLineTraffic(m_problem, batch) / static_cast<double>(batches.size());
        // A batch without lookups would pass the check with any kernel that writes zeros.
        std::size_t checked = batches.size() - 1;
        while (checked > 0 && batches[checked].indices.empty())
            --checked;
        for (std::size_t index = 0; index < runners.size() && checked + 1 < batches.size(); ++index)
            runners[index].lookup->run(checked);
        for (std::size_t index = 0; index < runners.size(); ++index)
            result.standings.push_back(standingOf(entrants[index], runners[index], batches[checked]));
        if (!result.hasEvenBatches) {
            for (Standing& standing : result.standings)
                standing.median = standing.mean;
        }
        result.tableSeconds = timeTables(*runners[0].lookup, batches);
        return result;
    }

private:
    /// Generates one run's batches, but stops early once they hold `lookups` lookups.
    std::vector<Batch> draw(std::size_t lookups)
    {
        std::vector<Batch> batches;
        for (std::size_t drawn = 0; std::ssize(batches) < m_rules.batchesPerRun && drawn < lookups;) {
            m_heartbeat();
            batches.push_back(m_requests());
            drawn += batches.back().indices.size();
        }
        return batches;
    }

    std::vector<double> timeBatches(Lookup& lookup, std::span<const Batch> batches) const
    {
        lookup.load(batches);
        std::vector<double> seconds(batches.size());
        for (std::size_t batch = 0; batch < batches.size(); ++batch) {
            m_heartbeat();
            seconds[batch] = lookup.run(batch);
        }
        return seconds;
    }

    void settle(Lookup& lookup)
    {
        m_team.run([&](int) {
            for (std::size_t line = 0; line < m_evictor.size(); line += cacheLineBytes)
                asm volatile("" : : "r"(m_evictor[line]));
        });
        timeBatches(lookup, m_settling);
    }

    /// Times every runner on the batches, and returns the first runner's mean time.
    double runRound(std::vector<Runner>& runners, const std::vector<Batch>& batches, bool counts)
    {
        const auto pin = m_team.pinAs(0);
        std::vector<std::size_t> order(runners.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, m_random);
        double firstMean = 0;
        for (const std::size_t index : order) {
            Runner& runner = runners[index];
            settle(*runner.lookup);
            const std::vector<double> seconds = timeBatches(*runner.lookup, batches);
            if (index == 0)
                firstMean = meanOf(seconds);
            if (counts) {
                runner.batchSeconds.insert(runner.batchSeconds.end(), seconds.begin(), seconds.end());
                runner.runMedians.push_back(quantile(seconds, 0.5));
            }
        }
        return firstMean;
    }

    std::unique_ptr<Lookup> fastestVariant(const Entrant& entrant)
    {
        std::vector<Runner> variants;
        variants.reserve(entrant.variants.size());
        for (const LookupMaker& make : entrant.variants)
            variants.push_back({make()});
        for (int round = 0; variants.size() > 1 && round < trialRounds; ++round)
            runRound(variants, draw(2 * settlingLookups), true);
        Runner* best = variants.data();
        for (Runner& variant : std::span(variants).subspan(1)) {
            if (quantile(variant.runMedians, 0.5) < trialMargin * quantile(best->runMedians, 0.5))
                best = &variant;
        }
        return std::move(best->lookup);
    }

    Standing standingOf(const Entrant& entrant, const Runner& runner, const Batch& latestBatch) const
    {
        Standing standing{.role = entrant.role,
                          .name = entrant.name,
                          .mean = meanOf(runner.batchSeconds),
                          .median = quantile(runner.runMedians, 0.5),
                          .fastest = std::ranges::min(runner.runMedians),
                          .slowest = std::ranges::max(runner.runMedians),
                          .p50 = quantile(runner.batchSeconds, 0.5),
                          .p99 = quantile(runner.batchSeconds, 0.99),
                          .instructionSet = runner.lookup->instructionSet()};
        if (entrant.role != Role::Limit)
            standing.agreement =
                checkOutput(m_problem, latestBatch, runner.lookup->output(), entrant.arithmetic, m_heartbeat);
        return standing;
    }

    std::vector<double> timeTables(Lookup& lookup, const std::vector<Batch>& batches)
    {
        settle(lookup);
        lookup.load(batches);
        std::vector<std::vector<double>> byTable;
        for (std::size_t batch = 0; batch < batches.size(); ++batch) {
            m_heartbeat();
            const std::vector<double> seconds = lookup.tableSeconds(batch);
            byTable.resize(seconds.size());
            for (std::size_t table = 0; table < seconds.size(); ++table)
                byTable[table].push_back(seconds[table]);
        }
        std::vector<double> medians(byTable.size());
        std::ranges::transform(byTable, medians.begin(),
                               [](const auto& seconds) { return quantile(seconds, 0.5); });
        return medians;
    }

    const Problem& m_problem;
    ThreadTeam& m_team;
    RequestSource m_requests;
    RaceRules m_rules;
    const Heartbeat& m_heartbeat;
    Random m_random;
    std::vector<Batch> m_settling;
    std::vector<std::uint8_t> m_evictor;
};

} // namespace

RaceResult race(const Problem& problem, ThreadTeam& team, const std::vector<Entrant>& entrants,
                RequestSource requests, const RaceRules& rules, const RunObserver& observer,
                const Heartbeat& heartbeat)
{
    return Race(problem, team, std::move(requests), rules, heartbeat).run(entrants, observer);
}

double quantile(std::vector<double> values, double fraction)
{
    std::ranges::sort(values);
    const double position = fraction * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                     position - std::floor(position));
}

bool haveEvenSizes(const std::vector<double>& lookups)
{
    return std::abs(quantile(lookups, 0.5) - meanOf(lookups)) <= 0.05 * meanOf(lookups);
}

double cacheLineTraffic(const Problem& problem, const Batch& batch)
{
    std::int64_t lines = 0;
    std::int64_t paddingBytes = 0;
    const Layout& layout = problem.layout();
    for (std::size_t index = 0; index < layout.tables.size(); ++index) {
        const Table& table = layout.tables[index];
        const int bytes = rowBytes(layout.format.type, table.dim);
        for (const std::int64_t row : batch.indicesOf(index))
            lines += ((table.offset + row * table.stride) % cacheLineBytes + bytes - 1) / cacheLineBytes + 1;
        const int written = problem.pooling == Pooling::None ? 0 : table.dim * bytesOf(problem.outputType);
        paddingBytes += std::int64_t{batch.size - batch.bagsOf(index)} * (4 + written);
    }
    const std::int64_t request =
        4 * (std::ssize(batch.indices) + std::ssize(batch.offsets) + std::ssize(batch.weights));
    return static_cast<double>(lines * cacheLineBytes + request - paddingBytes +
                               problem.outputRows(batch) * problem.outputRowBytes());
}

} // namespace tensorbench::embedding
