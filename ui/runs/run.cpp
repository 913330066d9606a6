// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/runs/run.h"

#include "core/report/cells.h"

#include <QThreadPool>

namespace tensorbench::ui {
namespace {

/// Freeing a million rows would stall the GUI thread.
void releaseReport(Report* report)
{
    constexpr std::size_t manyRows = 10'000;
    const bool large =
        std::ranges::any_of(report->tables, [](const Table& table) { return table.rows.size() > manyRows; });
    QThreadPool* pool = large ? QThreadPool::globalInstance() : nullptr;
    if (pool)
        pool->start([report] { delete report; });
    else
        delete report;
}

} // namespace

Run::Run(JobRequest request, Purpose purpose)
    : m_request(std::move(request)), m_purpose(purpose), m_report(new Report, releaseReport)
{
    m_report->tool = m_request.tool;
    m_report->parameters = m_request.parameters;
}

Run::Run(Report report)
    : m_request{report.tool, report.parameters},
      m_purpose(Purpose::Saved),
      m_stage(Stage::Done),
      m_report(new Report(std::move(report)), releaseReport),
      m_endAnnounced(true)
{
}

TableRef Run::table(const std::string& name) const
{
    const auto revision = m_tableRevisions.find(name);
    return {m_report, name, revision == m_tableRevisions.end() ? 0 : revision->second};
}

bool Run::hasResult() const
{
    return isDone() && (m_report->status == Status::Ok || m_report->status == Status::CheckFailed);
}

std::optional<double> Run::estimatedSecondsLeft() const
{
    const double left = m_expectedEnd - m_clock.seconds();
    return left > 0 && std::isfinite(left) ? std::optional(left) : std::nullopt;
}

std::optional<double> Run::secondsLeft() const
{
    if (const auto estimate = estimatedSecondsLeft())
        return estimate;
    // The first moments are start-up, and say little of the rest.
    if (m_fraction < 0.03 || m_fractionTime < 2)
        return std::nullopt;
    const double left = m_fractionTime / m_fraction - m_clock.seconds();
    return left > 0 ? std::optional(left) : std::nullopt;
}

void Run::apply(const Json& event)
{
    m_report->apply(event);
    const auto& kind = event.at("event").get_ref<const std::string&>();
    if (kind == "progress") {
        const double fraction = cellNumber(event.value("fraction", Json()));
        m_fraction = std::isnan(fraction) ? -1 : std::min(fraction, 1.0);
        m_fractionTime = m_clock.seconds();
        m_message = exactCell(event.value("message", Json()));
    } else if (kind == "estimate") {
        m_expectedEnd = m_clock.seconds() + cellNumber(event.value("seconds", Json()));
    } else if (kind == "table") {
        ++m_tableRevisions[event.at("name").get<std::string>()];
    } else if (kind == "started" && m_stage == Stage::Waiting) {
        m_stage = Stage::Working;
        m_clock.restart();
    } else if (kind == "finished") {
        m_stage = Stage::Done;
    }
}

void Run::markStopping()
{
    if (isDone())
        return;
    m_stage = Stage::Stopping;
    emit changed();
}

void Run::drop()
{
    apply({{"event", "finished"}, {"status", statusName(Status::Cancelled)}});
    announce();
}

void Run::announce()
{
    emit changed();
    if (isDone() && !std::exchange(m_endAnnounced, true))
        emit finished();
}

} // namespace tensorbench::ui
