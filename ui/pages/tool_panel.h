// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/file_kind.h"
#include "ui/forms/parameter_form.h"
#include "ui/pages/page.h"
#include "ui/pages/services.h"
#include "ui/runs/live_preview.h"

namespace tensorbench::ui {

class FormColumn;
class ResultArea;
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
    /// Applies an offer of the result on view.
    void take(const Offer& offer);
    /// Makes values from checkedOffer() the form's only ones. Previews or runs it, where that is harmless.
    void openOffered(const Json& values, const std::string& target);
    void resetForm();
    void copyCommand();
    void saveJob();
    /// Lists the other tools that open this file. An empty path hides the list.
    void offerOtherTools(FileKind kind, const std::filesystem::path& path);

signals:
    /// The offer names a tool to open.
    void toolOffered(const tensorbench::Offer& offer, const tensorbench::Report& origin);
    void otherToolChosen(const tensorbench::Manifest& tool, tensorbench::FileKind kind,
                         const std::filesystem::path& path);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    /// Strict reports every problem. WhileTyping does not report required values that are still missing.
    enum class Checking { Strict, WhileTyping };

    std::optional<JobRequest> request(const Json& extra, Checking checking);
    std::optional<JobRequest> previewRequest();
    void setValues(const Json& values);
    void storeForm();
    void tellOfClearedExample(const Json& cleared);
    RunPointer submit(const JobRequest& request);
    void runAndDisplay(const JobRequest& request);
    void refreshActivity();
    void refreshFreshness();

    // The steps that lead on from a result are in tool_panel_steps.cpp.
    /// Previews or runs the form that an offer has changed. `isAgreed` if the user ran its code and target.
    void proceed(const Json& offered, bool onlyPreviews, bool isAgreed);
    void rerun(const Json& changes);
    void followUp(const Preset& followUp);
    /// Saves the result's report, and runs with `values`, in which "${report}" stands for that file.
    void runOnReport(const RunPointer& result, const Json& values, const std::string& target);
    bool warnOfCode(const QString& subject);
    void askToRun(const QString& question, const QStringList& settings);

    Services& m_services;
    const Manifest& m_tool;
    FormColumn* m_side;
    ParameterForm* m_form;
    TargetChooser* m_targets;
    ResultArea* m_area;
    LivePreview m_preview;

    /// Values that came from a file and have not been run. Code among them is kept out of the settings.
    Json m_unconfirmed = Json::object();
    std::vector<RunPointer> m_active; ///< Running or waiting, oldest first.
};

} // namespace tensorbench::ui
