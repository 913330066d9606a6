// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/parameters.h"
#include "ui/forms/example_values.h"
#include "ui/forms/field.h"

class QPushButton;

namespace tensorbench::ui {

/// A field for each of a tool's parameters, under the manifest's headings, with the advanced ones folded
/// away.
class ParameterForm : public QWidget {
    Q_OBJECT

public:
    /// The manifest must outlive the form.
    explicit ParameterForm(const Manifest& tool);

    /// Those that differ from the defaults, as typed.
    Json values() const;
    /// Resets the parameters that are not named. Does not count as an edit.
    void setValues(const Json& values);
    /// Sets one value as if the user had typed it, and makes its field visible.
    void enter(const std::string& name, const Json& value);
    /// True for a value that the form started with, or that came from an example.
    bool isPreset(const Parameter& parameter) const;
    /// Gives the outputs that came from an example names that no file has yet.
    void renewExampleOutputs();
    /// Lets table fields show the report's tables of their names, and shows the rare fields that apply to it.
    void noteResult(const Report& report);
    /// Returns the field at fault, if there is one.
    Field* showProblem(const BadParameter& problem);
    void clearProblems();
    void reveal(const std::string& name);

signals:
    void edited();
    void submitted();
    /// An edit has reset these values of an example.
    void exampleCleared(const tensorbench::Json& values);

private:
    struct Section {
        QWidget* heading;
        std::vector<Field*> fields;
    };

    void addSections(QVBoxLayout* column, bool isAdvanced);
    Field* fieldNamed(const std::string& name) const;
    void noteEdit(const Field& field);
    void showAdvanced(bool shown);
    void clearExample(const Parameter& edited);
    /// Greys the fields that have no effect, and hides the rare ones that do not apply.
    void refreshFields();

    const Manifest& m_tool;
    std::vector<Field*> m_fields;
    Json m_typedDefaults = Json::object();
    std::vector<Section> m_sections;
    ExampleValues m_example;
    Json m_resultSummary = Json::object();
    std::string m_resultMessages;
    QPushButton* m_advancedButton;
    QWidget* m_advanced;
};

} // namespace tensorbench::ui
