// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/file_kind.h"
#include "ui/forms/parameter_form.h"
#include "ui/pages/page.h"
#include "ui/pages/services.h"

class QStackedWidget;

namespace tensorbench::ui {

class TargetChooser;

/// A tool's form beside its result. All of it follows from the manifest.
class ToolPanel : public Page {
    Q_OBJECT

public:
    ToolPanel(Services& services, const Manifest& tool);

    const Manifest& tool() const { return m_tool; }
    ResultView* shownResult() const override;
    bool wouldRunCode() const { return executesUserCode(m_tool, m_form->values()); }

    /// Runs the form, with these values on top.
    void run(const Json& extra = Json::object());
    /// Makes these the form's only values, and runs it.
    void runWith(const Json& values);
    /// Makes an example's values the form's only ones, and runs it. Its outputs get unused names, and
    /// neither they nor `force` stay in the form, so the user's next run cannot overwrite anything.
    void runExample(const Preset& example);
    /// Puts a dropped file in a parameter. Asks before anything would run it as code.
    void fill(const Parameter& parameter, const std::filesystem::path& path);
    /// Takes a job from a file into the form, and leaves running it to the user.
    void openJob(const JobRequest& request, const QString& origin);
    /// Shows a saved run, and takes its parameters into the form.
    void openRun(const RunPointer& run);
    void resetForm();
    void copyCommand();
    void saveJob();
    /// Lists the other tools that open this file. An empty path hides the list.
    void offerOtherTools(FileKind kind, const std::filesystem::path& path);

signals:
    void otherToolChosen(const tensorbench::Manifest& tool, tensorbench::FileKind kind,
                         const std::filesystem::path& path);

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// Strict reports every problem. WhileTyping does not report required values that are still missing.
    enum class Checking { Strict, WhileTyping };

    QWidget* makeFormColumn();
    QWidget* makeFooter();
    QWidget* makeInvitation();

    std::optional<JobRequest> request(const Json& extra, Checking checking);
    void setValues(const Json& values);
    void storeForm();
    void noteEdit();
    void preview();
    RunPointer submit(const JobRequest& request);
    void noteEnd(const Report& report);
    void rerun(const Json& changes);
    void followUp(const Preset& followUp);
    /// Saves the result's report, and runs with `values`, in which "${report}" stands for that file.
    void runOnReport(const RunPointer& result, const Json& values, const std::string& target);
    void runAndDisplay(const JobRequest& request);
    void display(const RunPointer& run);
    /// What the button above a preview or a failure goes back to. May be null.
    RunPointer earlierRun() const;
    void refreshButtons();
    bool warnOfCode(const QString& subject);

    Services& m_services;
    const Manifest& m_tool;
    ParameterForm* m_form;
    QScrollArea* m_formScroll = nullptr;
    TargetChooser* m_targets;
    QPushButton* m_runButton = nullptr;
    QPushButton* m_cancelButton = nullptr;
    QPushButton* m_backButton;
    std::vector<QPushButton*> m_followUpButtons;
    QWidget* m_offers;
    QStackedWidget* m_stack;
    ResultView* m_result;

    /// Values that came from a file and have not been run. Code among them is kept out of the settings.
    Json m_unconfirmed = Json::object();
    QTimer m_previewDelay;
    std::vector<RunPointer> m_active; ///< Running or waiting, oldest first.
    RunPointer m_lastRun;
    RunPointer m_lastResult; ///< The latest run that came to its end, which a failure does not displace.
    RunPointer m_preview;
};

} // namespace tensorbench::ui
