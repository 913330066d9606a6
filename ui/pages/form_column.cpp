// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/form_column.h"

#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

#include <QMenu>
#include <QTimer>

namespace tensorbench::ui {

FormColumn::FormColumn(const Manifest& tool, Notice& notice)
    : m_form(new ParameterForm(tool)),
      m_scroll(makeScrollArea(m_form)),
      m_targets(new TargetChooser(notice)),
      m_runButton(makeButton("Run", "primary", [this] { emit runRequested(Json::object()); })),
      m_cancelButton(makeButton("Cancel", "", [this] { emit cancelRequested(); }))
{
    setRole(this, "column");
    QVBoxLayout* header = makeColumn(nullptr, 0, 2);
    header->setContentsMargins(16, 12, 14, 8);
    QHBoxLayout* title = makeRow(nullptr, 0, 0);
    title->addWidget(new ElidedLabel(toQt(tool.title), "heading"), 1);
    if (!tool.examples.empty()) {
        QPushButton* examples = makeButton("Examples", "link", {});
        examples->setMenu(new QMenu(examples));
        for (const Preset& example : tool.examples)
            examples->menu()->addAction(withoutMnemonic(toQt(example.title)), this,
                                        [this, &example] { emit exampleChosen(example); });
        title->addWidget(examples);
    }
    header->addLayout(title);
    header->addWidget(makeParagraph(toQt(tool.question), "muted"));
    m_scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    QVBoxLayout* column = makeColumn(this, 0, 0);
    column->addLayout(header);
    column->addWidget(m_scroll, 1);
    column->addWidget(makeFooter(tool));
    connect(m_form, &ParameterForm::submitted, this, [this] { emit runRequested(Json::object()); });
    setBusy(false);
}

QWidget* FormColumn::makeFooter(const Manifest& tool)
{
    QFrame* footer = makeFrame("footer");
    QVBoxLayout* column = makeColumn(footer, 0, 7);
    column->setContentsMargins(16, 10, 14, 6);
    column->addWidget(m_targets);

    m_runButton->setToolTip("Ctrl+R");
    QHBoxLayout* buttons = makeRow(nullptr, 0, 6);
    buttons->addWidget(m_runButton, 1);
    buttons->addWidget(m_cancelButton);
    column->addLayout(buttons);

    auto* actions = new WrapLayout(6, 120);
    for (const Preset& action : tool.actions)
        actions->addWidget(
            makeButton(toQt(action.title), "", [this, &action] { emit runRequested(action.parameters); }));
    column->addLayout(actions);

    QHBoxLayout* links = makeRow(nullptr, 0, 0);
    links->addWidget(makeButton("Copy as command", "link", [this] { emit commandRequested(); }));
    links->addStretch();
    links->addWidget(makeButton("Save job", "link", [this] { emit saveRequested(); }));
    links->addStretch();
    links->addWidget(makeButton("Reset", "link", [this] { emit resetRequested(); }));
    column->addLayout(links);
    return footer;
}

void FormColumn::setBusy(bool isBusy)
{
    m_runButton->setText(isBusy ? "Queue another" : "Run");
    m_cancelButton->setVisible(isBusy);
}

void FormColumn::focusOn(Field* field)
{
    field->setFocus();
    QTimer::singleShot(0, field, [this, field] { m_scroll->ensureWidgetVisible(field); });
}

} // namespace tensorbench::ui
