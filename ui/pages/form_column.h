// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/forms/parameter_form.h"
#include "ui/pages/target_chooser.h"

namespace tensorbench::ui {

/// The side of a tool's panel: its title and examples, its form, and the buttons that run the form.
class FormColumn : public QFrame {
    Q_OBJECT

public:
    FormColumn(const Manifest& tool, Notice& notice);

    ParameterForm& form() const { return *m_form; }
    TargetChooser& targets() const { return *m_targets; }
    /// Whether one of the panel's jobs is running or waiting.
    void setBusy(bool isBusy);
    void focusOn(Field* field);

signals:
    /// The form is to be run, with these values on top.
    void runRequested(const tensorbench::Json& extra);
    void exampleChosen(const tensorbench::Preset& example);
    void cancelRequested();
    void commandRequested();
    void saveRequested();
    void resetRequested();

private:
    QWidget* makeFooter(const Manifest& tool);

    ParameterForm* m_form;
    QScrollArea* m_scroll;
    TargetChooser* m_targets;
    QPushButton* m_runButton;
    QPushButton* m_cancelButton;
};

} // namespace tensorbench::ui
