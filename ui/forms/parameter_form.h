// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/parameters.h"
#include "ui/forms/field.h"

class QPushButton;

namespace tensorbench::ui {

/// A field for each of a tool's parameters, with the advanced ones folded away.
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
    /// Lets table fields show the report's tables of their names.
    void suggestRows(const Report& report);
    /// Returns the field at fault, if there is one.
    Field* showProblem(const BadParameter& problem);
    void clearProblems();
    void reveal(const std::string& name);

signals:
    void edited();
    void submitted();

private:
    Field* fieldNamed(const std::string& name) const;
    void noteEdit(const Field& field);
    void showAdvanced(bool shown);
    void greyUnusedFields();

    const Manifest& m_tool;
    std::vector<Field*> m_fields;
    Json m_typedDefaults = Json::object();
    QPushButton* m_advancedButton;
    QWidget* m_advanced;
};

} // namespace tensorbench::ui
