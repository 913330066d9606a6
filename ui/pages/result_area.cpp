// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/result_area.h"

#include "core/report/cells.h"
#include "ui/pages/page.h"
#include "ui/pages/routing.h"
#include "ui/runs/comparison.h"
#include "ui/runs/field_names.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"

#include <QStackedWidget>

namespace tensorbench::ui {

ResultArea::ResultArea(const Catalog& catalog, const Manifest& tool, Notice& notice)
    : m_catalog(catalog),
      m_tool(tool),
      m_notice(notice),
      m_stack(new QStackedWidget),
      m_invitationNote(new ElidedLabel({}, "note")),
      m_view(new ResultView(catalog, notice)),
      m_backButton(
          makeButton("Back to the last run", "link", [this] { emit earlierRunChosen(earlierRun()); })),
      m_pinButton(makeButton({}, "link", [this] { togglePin(); })),
      m_otherTools(makeFrame("footer"))
{
    m_view->addButton(m_pinButton);
    m_view->addButton(m_backButton);
    for (const Preset& next : tool.followUps) {
        QPushButton* button =
            makeButton(toQt(next.title), "offer", [this, &next] { emit followUpChosen(next); });
        button->setIcon(lineIcon("right", &Theme::accent));
        m_view->addNextStep(button);
        m_followUpButtons.push_back(button);
    }
    m_stack->addWidget(makeInvitation());
    m_stack->addWidget(m_view);
    makeRow(m_otherTools, 0, 8)->setContentsMargins(20, 7, 20, 7);
    QVBoxLayout* column = makeColumn(this, 0, 0);
    column->addWidget(m_stack, 1);
    column->addWidget(m_otherTools);
    m_otherTools->hide();
    refreshButtons();
}

QWidget* ResultArea::makeInvitation()
{
    QVBoxLayout* examples = makeColumn(nullptr, 0, 6);
    if (!m_tool.examples.empty()) {
        examples->addSpacing(6);
        examples->addWidget(makeLabel("Or try an example", "small"), 0, Qt::AlignHCenter);
    }
    for (const Preset& example : m_tool.examples) {
        QPushButton* button =
            makeButton(toQt(example.title), "", [this, &example] { emit exampleChosen(example); });
        button->setIcon(lineIcon("play", &Theme::accent));
        examples->addWidget(button, 0, Qt::AlignHCenter);
    }
    m_invitationNote->setAlignment(Qt::AlignCenter);
    examples->addSpacing(8);
    examples->addWidget(m_invitationNote);
    const QString hint = m_tool.dropHint.empty() ? "Fill in the form, and press Run." : toQt(m_tool.dropHint);
    return makeEmptyState(m_tool.icon, hint, withFieldNames(m_tool, m_tool.description).simplified(),
                          examples);
}

ResultView* ResultArea::shownResult() const
{
    return m_stack->currentWidget() == m_view ? m_view : nullptr;
}

void ResultArea::display(const RunPointer& run)
{
    if (m_run)
        m_run->disconnect(this);
    m_run = run;
    if (!run->isPreview())
        m_lastRun = run;
    // The last comparison stays until the next is ready.
    const bool awaitsComparison =
        m_pinned && m_pinned != run && (run->hasResult() || (run->isPreview() && !run->isDone()));
    if (!awaitsComparison)
        m_view->display(run);
    m_stack->setCurrentWidget(m_view);
    if (run->isDone())
        return noteEnd();
    connect(run.get(), &Run::finished, this, &ResultArea::noteEnd);
    refreshButtons();
}

void ResultArea::noteEnd()
{
    const Report& report = m_run->report();
    if (!m_run->isPreview() && m_run->hasResult())
        m_lastResult = m_run;
    if (homeTool(m_catalog, FileKind::Checkpoint) == &m_tool) {
        const Json path =
            report.parameters.value(parametersOpening(m_tool, FileKind::Checkpoint).front()->name, Json());
        offerOtherTools(FileKind::Checkpoint, report.status == Status::Ok ? exactCell(path) : "");
    }
    if (m_pinned && m_pinned != m_run && m_run->hasResult())
        compareWithPinned();
    else if (m_view->run() != m_run && report.status != Status::Cancelled)
        m_view->display(m_run);
    refreshButtons();
    emit ended(report);
}

void ResultArea::clear()
{
    if (m_run)
        m_run->disconnect(this);
    m_run.reset();
    m_pinned.reset();
    m_stack->setCurrentIndex(0);
    refreshButtons();
}

void ResultArea::setFreshness(const ResultView::Freshness& freshness)
{
    m_invitationNote->setText(freshness.note);
    m_view->setFreshness(freshness);
}

void ResultArea::togglePin()
{
    m_pinned = m_pinned ? nullptr : m_run;
    if (m_view->run() != m_run)
        m_view->display(m_run);
    refreshButtons();
}

void ResultArea::compareWithPinned()
{
    const auto work = [this, catalog = m_catalog, pinned = m_pinned->sharedReport(),
                       latest = m_run->sharedReport()]() -> Continuation {
        std::vector<Report> reports{*pinned, *latest};
        reports.front().name = "Pinned";
        reports.back().name = "Latest";
        const auto comparison = std::make_shared<Report>(compareReports(catalog, reports));
        comparison->offers = latest->offers;
        for (const std::string& warning : latest->warnings)
            comparison->warnings.push_back(withFieldNames(catalog, *latest, warning).toStdString());
        return [this, pinned, latest, comparison] {
            if (m_pinned && m_pinned->sharedReport() == pinned && m_run->sharedReport() == latest)
                m_view->display(std::make_shared<Run>(std::move(*comparison)));
        };
    };
    inBackground(this, work, m_notice.errorHandler());
}

RunPointer ResultArea::earlierRun() const
{
    if (m_run && m_run->isPreview())
        return m_lastRun;
    return m_run && m_run->isDone() && m_run != m_lastResult ? m_lastResult : nullptr;
}

void ResultArea::refreshButtons()
{
    const RunPointer earlier = earlierRun();
    m_backButton->setText(earlier == m_lastRun ? "Back to the last run" : "Back to the last result");
    m_backButton->setVisible(earlier != nullptr);

    m_pinButton->setText(m_pinned ? "Unpin" : "Pin to compare");
    describe(m_pinButton, m_pinButton->text(),
             m_pinned ? "Stop comparing each new result with the pinned one."
                      : "Keep this result, and compare it with each that follows as you edit the form.");
    m_pinButton->setVisible(m_pinned || (m_tool.preview.is_object() && m_run && m_run->hasResult()));

    // A cancelled search has a result to go on from.
    const bool leadsOn = m_run && m_run->isDone() && m_run->report().status != Status::BadInput &&
                         !m_run->report().tables.empty();
    for (QPushButton* button : m_followUpButtons)
        button->setVisible(leadsOn);
}

void ResultArea::offerOtherTools(FileKind kind, const std::filesystem::path& path)
{
    std::vector<const Manifest*> others = toolsOpening(m_catalog, kind);
    std::erase(others, &m_tool);
    QLayout* row = m_otherTools->layout();
    clearLayout(row);
    m_otherTools->setVisible(!others.empty() && !path.empty());
    if (m_otherTools->isHidden())
        return;
    row->addWidget(new ElidedLabel("Use " + fromPath(path.filename()) + " in", "muted"));
    for (const Manifest* other : others) {
        QPushButton* button = makeButton(
            toQt(other->title), "", [this, other, kind, path] { emit otherToolChosen(*other, kind, path); });
        button->setIcon(lineIcon(other->icon, &Theme::accent));
        button->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
        describe(button, "Use it in " + toQt(other->title), toQt(other->question));
        row->addWidget(button);
    }
    row->addItem(new QSpacerItem(0, 0, QSizePolicy::Expanding));
}

} // namespace tensorbench::ui
