// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/parameter_form.h"

#include "core/base/file_kind.h"
#include "core/job/dependencies.h"
#include "ui/runs/field_names.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"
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

Json valueInField(const Field& field)
{
    Json typed = field.value();
    try {
        return typed.is_null() ? field.parameter().defaultValue : resolveValue(field.parameter(), typed);
    } catch (const BadParameter&) {
        return typed; // A half-typed value counts as set.
    }
}

} // namespace

ParameterForm::ParameterForm(const Manifest& tool)
    : m_tool(tool),
      m_example(tool),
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
        connect(field, &Field::edited, this, [this, field] { noteEdit(*field); });
        connect(field, &Field::submitted, this, &ParameterForm::submitted);
    }
    addSections(column, false);
    addSections(advanced, true);
    column->addWidget(m_advancedButton, 0, Qt::AlignLeft);
    column->addWidget(m_advanced);
    column->addStretch(1);
    m_advancedButton->setVisible(advanced->count() > 0);
    showAdvanced(false);
    refreshFields();
}

void ParameterForm::addSections(QVBoxLayout* column, bool isAdvanced)
{
    std::vector<FormGroup> groups = m_tool.groups;
    groups.push_back({"Other", {}});
    for (const Parameter& parameter : m_tool.parameters)
        groups.back().parameters.push_back(parameter.name);
    for (const auto& [title, names] : groups) {
        std::vector<Field*> fields;
        for (const std::string& name : names) {
            // A field has a parent once it is placed.
            if (Field* field = fieldNamed(name);
                field->parameter().advanced == isAdvanced && !field->parent())
                fields.push_back(field);
        }
        if (!fields.empty() && !m_tool.groups.empty()) {
            m_sections.push_back({makeLabel(toQt(title), "group"), fields});
            column->addWidget(m_sections.back().heading);
        }
        for (Field* field : fields)
            column->addWidget(field);
    }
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
    m_example.recognise(this->values());
    clearProblems();
    showAdvanced(!m_advanced->isHidden());
    refreshFields();
}

void ParameterForm::enter(const std::string& name, const Json& value)
{
    if (Field* field = fieldNamed(name)) {
        field->setValue(value);
        reveal(name);
        noteEdit(*field);
    }
}

bool ParameterForm::isPreset(const Parameter& parameter) const
{
    if (m_example.holds(parameter.name))
        return true;
    const auto start = m_tool.formDefaults.find(parameter.name);
    return start != m_tool.formDefaults.end() &&
           valueInField(*fieldNamed(parameter.name)) == resolveValue(parameter, *start);
}

void ParameterForm::renewExampleOutputs()
{
    for (Field* field : m_fields) {
        if (const auto path = m_example.unusedOutput(field->parameter()))
            field->setValue(*path);
    }
}

void ParameterForm::noteResult(const Report& report)
{
    m_resultSummary = report.summary;
    m_resultMessages = report.answer + report.error;
    for (const std::string& warning : report.warnings)
        m_resultMessages += warning;
    refreshFields();
    for (Field* field : m_fields) {
        if (const Table* table = report.findTable(field->parameter().name))
            field->suggestRows(*table);
    }
}

Field* ParameterForm::showProblem(const BadParameter& problem)
{
    Field* field = fieldNamed(problem.parameter());
    if (field) {
        field->setProblem(withFieldNames(m_tool, problem.what()));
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
    clearExample(field.parameter());
    showAdvanced(!m_advanced->isHidden());
    refreshFields();
    emit edited();
}

void ParameterForm::clearExample(const Parameter& edited)
{
    Json cleared = Json::object();
    for (const std::string& name : m_example.noteEdit(edited)) {
        Field* field = fieldNamed(name);
        const Json before = field->value();
        field->setValue(m_tool.formDefaults.value(name, field->parameter().defaultValue));
        if (field->value() != before)
            cleared[name] = before;
    }
    if (!cleared.empty())
        emit exampleCleared(cleared);
}

void ParameterForm::refreshFields()
{
    Json current = m_resultSummary;
    for (const Field* field : m_fields)
        current[field->parameter().name] = valueInField(*field);
    for (Field* field : m_fields) {
        const Parameter& parameter = field->parameter();
        field->explain(withFieldNames(m_tool, parameter.help),
                       withFieldNames(m_tool, whyUnused(m_tool, parameter, current).value_or("")));
        field->setVisible(areMet(parameter.shownWhen, current) ||
                          current[parameter.name] != parameter.defaultValue || field->hasFocus() ||
                          m_resultMessages.find(parameter.flag()) != std::string::npos);
    }
    for (const Section& section : m_sections)
        section.heading->setHidden(std::ranges::all_of(section.fields, &QWidget::isHidden));
}

void ParameterForm::showAdvanced(bool shown)
{
    const Json changed = values();
    const auto count = std::ranges::count_if(m_fields, [&](const Field* field) {
        const Parameter& parameter = field->parameter();
        return parameter.advanced && changed.contains(parameter.name) &&
               changed.at(parameter.name) != m_tool.formDefaults.value(parameter.name, Json());
    });
    m_advancedButton->setText(count > 0 ? QString("Advanced · %1 changed").arg(count) : "Advanced");
    m_advancedButton->setIcon(lineIcon(shown ? "down" : "right"));
    m_advanced->setVisible(shown);
}

} // namespace tensorbench::ui
