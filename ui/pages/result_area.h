// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/file_kind.h"
#include "ui/results/result_view.h"

class QStackedWidget;

namespace tensorbench::ui {

/// The main part of a tool's panel: an invitation, a run, or a run compared with the pinned one.
class ResultArea : public QWidget {
    Q_OBJECT

public:
    ResultArea(const Catalog& catalog, const Manifest& tool, Notice& notice);

    ResultView& view() const { return *m_view; }
    /// Null while the invitation is shown.
    ResultView* shownResult() const;
    /// The run on view, also while it is being compared. Null while the invitation is shown.
    const RunPointer& run() const { return m_run; }
    /// True for a run that the button above a preview or a failure can go back to.
    bool remembers(const RunPointer& run) const { return run == m_lastRun || run == m_lastResult; }

    void display(const RunPointer& run);
    /// Goes back to the invitation, and drops the pin.
    void clear();
    void setFreshness(const ResultView::Freshness& freshness);
    /// Lists the other tools that open this file. An empty path hides the list.
    void offerOtherTools(FileKind kind, const std::filesystem::path& path);

signals:
    /// The run on view has ended.
    void ended(const tensorbench::Report& report);
    void earlierRunChosen(const tensorbench::ui::RunPointer& run);
    void exampleChosen(const tensorbench::Preset& example);
    void followUpChosen(const tensorbench::Preset& followUp);
    void otherToolChosen(const tensorbench::Manifest& tool, tensorbench::FileKind kind,
                         const std::filesystem::path& path);

private:
    QWidget* makeInvitation();
    void noteEnd();
    void togglePin();
    void compareWithPinned();
    /// May be null.
    RunPointer earlierRun() const;
    void refreshButtons();

    const Catalog& m_catalog;
    const Manifest& m_tool;
    Notice& m_notice;
    QStackedWidget* m_stack;
    QLabel* m_invitationNote;
    ResultView* m_view;
    QPushButton* m_backButton;
    QPushButton* m_pinButton;
    std::vector<QPushButton*> m_followUpButtons;
    QWidget* m_otherTools;

    RunPointer m_run;
    RunPointer m_pinned;
    RunPointer m_lastRun;
    RunPointer m_lastResult; ///< The latest run that came to its end, which a failure does not displace.
};

} // namespace tensorbench::ui
