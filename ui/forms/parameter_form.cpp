// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/parameter_form.h"

#include "core/base/file_kind.h"
#include "core/job/dependencies.h"
#include "ui/support/icons.h"
#include "ui/support/widgets.h"

namespace tensorbench::ui {
namespace {

constexpr int fieldSpacing = 9;

/// A table that is typed in, and a file that holds one, are two ways to give the same input.
bool areAlternatives(const Parameter& first, const Parameter& second)
{
    const auto opensTable = [](const Parameter& file) {
        return std::ranges::count(file.opens, fileKindName(FileKind::Shapes)) > 0;
    };
    return (first.editor == "table" && opensTable(second)) || (second.editor == "table" && opensTable(first));
}

} // namespace

ParameterForm::ParameterForm(const Manifest& tool)
    : m_tool(tool),
      m_advancedButton(makeButton("Advanced", "quiet", [this] { showAdvanced(m_advanced->isHidden()); })),
      m_advanced(new QWidget)
{
    QVBoxLayout* column = makeColumn(this, 0, fieldSpacing);
    column->setContentsMargins(16, 4, 14, 10);
    QVBoxLayout* advanced = makeColumn(m_advanced, 0, fieldSpacing);
    for (const Parameter& parameter : tool.parameters) {
        Field* field = Field::create(parameter);
        field->setValue(parameter.defaultValue);
        m_typedDefaults[parameter.name] = field->value();
        m_fields.push_back(field);
        (parameter.advanced ? advanced : column)->addWidget(field);
        connect(field, &Field::edited, this, [this, field] { noteEdit(*field); });
        connect(field, &Field::submitted, this, &ParameterForm::submitted);
    }
    column->addWidget(m_advancedButton, 0, Qt::AlignLeft);
    column->addWidget(m_advanced);
    column->addStretch(1);
    m_advancedButton->setVisible(advanced->count() > 0);
    showAdvanced(false);
    greyUnusedFields();
}

Json ParameterForm::values() const
{
    Json values = Json::object();
    for (const Field* field : m_fields) {
        const std::string& name = field->parameter().name;
        if (Json value = field->value(); !value.is_null() && value != m_typedDefaults.at(name))
            values[name] = std::move(value);
    }
    return values;
}

void ParameterForm::setValues(const Json& values)
{
    for (Field* field : m_fields) {
        const Parameter& parameter = field->parameter();
        const Json value = values.value(parameter.name, Json());
        field->setValue(value.is_null() ? parameter.defaultValue : value);
    }
    clearProblems();
    showAdvanced(!m_advanced->isHidden());
    greyUnusedFields();
}

void ParameterForm::enter(const std::string& name, const Json& value)
{
    if (Field* field = fieldNamed(name)) {
        field->setValue(value);
        reveal(name);
        noteEdit(*field);
    }
}

void ParameterForm::suggestRows(const Report& report)
{
    for (Field* field : m_fields) {
        if (const Table* table = report.findTable(field->parameter().name))
            field->suggestRows(*table);
    }
}

Field* ParameterForm::showProblem(const BadParameter& problem)
{
    Field* field = fieldNamed(problem.parameter());
    if (field) {
        field->setProblem(problem.what());
        reveal(problem.parameter());
    }
    return field;
}

void ParameterForm::clearProblems()
{
    for (Field* field : m_fields)
        field->setProblem({});
}

void ParameterForm::reveal(const std::string& name)
{
    if (const Field* field = fieldNamed(name); field && field->parameter().advanced)
        showAdvanced(true);
}

Field* ParameterForm::fieldNamed(const std::string& name) const
{
    const auto field =
        std::ranges::find(m_fields, name, [](const Field* each) { return each->parameter().name; });
    return field == m_fields.end() ? nullptr : *field;
}

void ParameterForm::noteEdit(const Field& field)
{
    for (Field* other : m_fields) {
        if (areAlternatives(field.parameter(), other->parameter()) && !field.value().is_null())
            other->setValue(nullptr);
    }
    showAdvanced(!m_advanced->isHidden());
    greyUnusedFields();
    emit edited();
}

void ParameterForm::greyUnusedFields()
{
    Json current = Json::object();
    for (const Field* field : m_fields) {
        const Parameter& parameter = field->parameter();
        const Json typed = field->value();
        try {
            current[parameter.name] =
                typed.is_null() ? parameter.defaultValue : resolveValue(parameter, typed);
        } catch (const BadParameter&) {
            current[parameter.name] = typed; // A half-typed value counts as set.
        }
    }
    for (Field* field : m_fields)
        field->setUnused(whyUnused(m_tool, field->parameter(), current));
}

void ParameterForm::showAdvanced(bool shown)
{
    const Json changed = values();
    const auto count = std::ranges::count_if(m_fields, [&](const Field* field) {
        return field->parameter().advanced && changed.contains(field->parameter().name);
    });
    m_advancedButton->setText(count > 0 ? QString("Advanced · %1 changed").arg(count) : "Advanced");
    m_advancedButton->setIcon(lineIcon(shown ? "down" : "right"));
    m_advanced->setVisible(shown);
}

} // namespace tensorbench::ui
