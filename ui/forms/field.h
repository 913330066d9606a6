// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/job/manifest.h"
#include "core/report/report.h"

#include <QWidget>

class QLabel;
class QVBoxLayout;

namespace tensorbench::ui {

/// One parameter in a form: its label, its editor, and what is wrong with its value.
class Field : public QWidget {
    Q_OBJECT

public:
    /// The parameter must outlive the field.
    static Field* create(const Parameter& parameter);

    const Parameter& parameter() const { return m_parameter; }
    /// As typed, for resolveParameters() to check. Null when empty.
    virtual Json value() const = 0;
    /// Takes a resolved or a typed value, and does not count as an edit.
    virtual void setValue(const Json& value) = 0;
    /// Offers a result's table that has the parameter's name.
    virtual void suggestRows(const Table& /*table*/) {}
    void setProblem(const QString& message);
    /// Sets the help. With a `whyUnused` such as "without “Verify”", the field is greyed. It stays editable,
    /// so that a value can be cleared, or entered for one of the buttons beside Run.
    void explain(const QString& help, const QString& whyUnused);

signals:
    void edited();
    /// Enter was pressed.
    void submitted();

protected:
    enum class Placement { BesideLabel, UnderLabel };

    explicit Field(const Parameter& parameter);

    /// `extra` is a button that goes with the editor.
    void arrange(QWidget* editor, Placement placement, QWidget* extra = nullptr);
    void addBelow(QWidget* control);
    /// What leaving it empty means.
    QString placeholder() const;

private:
    const Parameter& m_parameter;
    QVBoxLayout* m_column;
    QLabel* m_problem = nullptr;
};

} // namespace tensorbench::ui
