// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/memory/search/search.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

namespace tensorbench::memory {
namespace {

SearchResult resultOf(std::int64_t largestFit, std::int64_t firstFailure)
{
    if (firstFailure == 0)
        return {Outcome::CeilingReached, largestFit, 0};
    return {largestFit == 0 ? Outcome::NothingFits : Outcome::Found, largestFit, firstFailure};
}

class Search {
public:
    Search(std::int64_t ceiling, const Guess& guess) : m_ceiling(ceiling), m_guess(guess), m_high(ceiling + 1)
    {
    }

    std::optional<std::int64_t> next()
    {
        if (m_high - low() > 1) {
            if (const std::optional<std::int64_t> guessed = followGuess())
                return guessed;
            if (m_high > m_ceiling)
                return std::clamp<std::int64_t>(2 * low(), 1, m_ceiling);
            return low() + (m_high - low()) / 2;
        }
        const std::int64_t recommended = result().recommended();
        return m_fitting.contains(recommended) ? std::nullopt : std::optional(recommended);
    }

    void record(std::int64_t batch, bool fits)
    {
        if (fits) {
            m_fitting.insert(batch);
            return;
        }
        // Fragmentation can fail a size below one that fitted. Then the larger one is not to be relied on.
        m_high = batch;
        m_fitting.erase(m_fitting.lower_bound(batch), m_fitting.end());
    }

    SearchResult result() const { return resultOf(low(), m_high > m_ceiling ? 0 : m_high); }

private:
    std::int64_t low() const { return *m_fitting.rbegin(); }

    std::optional<std::int64_t> followGuess()
    {
        if (!m_guess || m_guessesLeft == 0)
            return std::nullopt;
        const std::int64_t guess = std::min(m_guess(), m_ceiling);
        // A wrong guess is most often off by one, so the size next to it is tried once.
        const bool refuted = guess < low() || guess >= m_high;
        if (refuted && std::exchange(m_triedNeighbour, true))
            return std::nullopt;
        --m_guessesLeft;
        return std::clamp(guess, low() + 1, m_high - 1);
    }

    std::int64_t m_ceiling;
    const Guess& m_guess;
    std::int64_t m_high;
    std::set<std::int64_t> m_fitting{0};
    int m_guessesLeft = 6;
    bool m_triedNeighbour = false;
};

} // namespace

std::string outcomeName(Outcome outcome)
{
    if (outcome == Outcome::Found)
        return "found";
    return outcome == Outcome::NothingFits ? "nothing_fits" : "ceiling_reached";
}

SearchResult searchBatch(const Fits& fits, std::int64_t ceiling, const Guess& guess)
{
    Search search(ceiling, guess);
    while (const std::optional<std::int64_t> batch = search.next())
        search.record(*batch, fits(*batch));
    return search.result();
}

SearchResult tryBatches(const Fits& fits, const std::vector<std::int64_t>& batches)
{
    std::int64_t largestFit = 0;
    for (const std::int64_t batch : std::set(batches.begin(), batches.end())) {
        if (!fits(batch))
            return resultOf(largestFit, batch);
        largestFit = batch;
    }
    return resultOf(largestFit, 0);
}

} // namespace tensorbench::memory
