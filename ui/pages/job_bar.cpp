// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/job_bar.h"

#include "core/base/units.h"
#include "ui/runs/wording.h"
#include "ui/support/strings.h"

#include <QMenu>
#include <QProgressBar>

namespace tensorbench::ui {
namespace {

constexpr int progressSteps = 1000;

QString roughTime(double seconds)
{
    return toQt(formatSeconds(std::ceil(seconds)));
}

} // namespace

JobBar::JobBar(Services& services)
    : m_services(services),
      m_question(new Notice(false)),
      m_title(new ElidedLabel({}, "strong")),
      m_progress(new QProgressBar),
      m_message(new ElidedLabel({}, "muted")),
      m_time(makeLabel({}, "muted")),
      m_waiting(makeButton("Waiting jobs", "quiet", {})),
      m_cancel(makeButton("Cancel", "chip", [this] { m_services.queue.cancel(m_services.queue.current()); }))
{
    setRole(this, "bar");
    m_question->setObjectName("question");
    m_progress->setTextVisible(false);
    m_progress->setFixedWidth(170);
    m_progress->setAccessibleName("Progress");
    m_title->setMaximumWidth(320);
    describe(m_cancel, "Cancel the job", "Stop the job and keep what it has found (Ctrl+.)");
    m_waiting->setMenu(new QMenu(m_waiting));

    QHBoxLayout* row = makeRow(nullptr, 0, 12);
    row->addStrut(27);
    row->addWidget(m_title);
    row->addWidget(m_progress);
    row->addWidget(m_message, 1);
    row->addWidget(m_time);
    row->addWidget(m_waiting);
    row->addWidget(m_cancel);
    QVBoxLayout* column = makeColumn(this, 0, 4);
    column->setContentsMargins(14, 3, 10, 3);
    column->addWidget(m_question);
    column->addLayout(row);

    m_ticker.setInterval(150);
    connect(&m_ticker, &QTimer::timeout, this, &JobBar::refresh);
    connect(&services.queue, &JobQueue::changed, this, &JobBar::refresh);
    connect(m_waiting->menu(), &QMenu::aboutToShow, this, &JobBar::listWaitingJobs);
    refresh();
}

void JobBar::setHint(const QString& text)
{
    m_hint = text.simplified();
    refresh();
}

void JobBar::refresh()
{
    const RunPointer run = m_services.queue.current();
    const std::size_t waiting = m_services.queue.waiting().size();
    for (QWidget* part : std::initializer_list<QWidget*>{m_title, m_progress, m_time, m_cancel})
        part->setVisible(run != nullptr);
    m_waiting->setVisible(waiting > 0);
    m_waiting->setText(QString("%1 waiting").arg(waiting));
    if (!run || run != m_asked.lock() || run->stage() != Run::Stage::Working)
        m_question->hide();
    if (!run) {
        m_ticker.stop();
        m_progress->setMaximum(progressSteps);
        m_message->setText(m_hint.isEmpty() ? "No job is running." : m_hint);
        return;
    }
    if (!m_ticker.isActive())
        m_ticker.start();
    const std::string& target = run->request().target;
    m_title->setText(runTitle(m_services.catalog, run->report()) +
                     (target.empty() ? "" : " on " + toQt(target)));
    m_progress->setMaximum(run->fraction() < 0 ? 0 : progressSteps);
    m_progress->setValue(qRound(std::max(0.0, run->fraction()) * progressSteps));
    m_message->setText(run->stage() == Run::Stage::Stopping ? "Stopping…" : toQt(run->message()));
    const auto left = run->secondsLeft();
    m_time->setText(left ? "about " + roughTime(*left) + " left"
                         : roughTime(run->secondsRunning()) + " so far");
    askAboutLongWork(run);
}

void JobBar::askAboutLongWork(const RunPointer& run)
{
    constexpr double longWorkSeconds = 60;
    const double left = run->estimatedSecondsLeft().value_or(0);
    if (left <= longWorkSeconds || run->stage() != Run::Stage::Working || run == m_asked.lock())
        return;
    m_asked = run;
    m_question->post(Notice::Tone::Warning,
                     runTitle(m_services.catalog, run->report()) + " will take about " + roughTime(left) +
                         ". Go on?",
                     {{"Go on", {}}, {"Stop it", [this] { m_services.queue.cancel(m_asked.lock()); }}});
}

void JobBar::listWaitingJobs()
{
    QMenu* menu = m_waiting->menu();
    menu->clear();
    for (const RunPointer& run : m_services.queue.waiting()) {
        menu->addAction("Cancel " + withoutMnemonic(runTitle(m_services.catalog, run->report())), this,
                        [this, waiting = std::weak_ptr(run)] { m_services.queue.cancel(waiting.lock()); });
    }
}

} // namespace tensorbench::ui
