// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/field.h"

#include "core/job/parameters.h"
#include "core/report/cells.h"
#include "ui/forms/grid_field.h"
#include "ui/forms/number_controls.h"
#include "ui/runs/wording.h"
#include "ui/support/file_dialogs.h"
#include "ui/support/icons.h"
#include "ui/support/strings.h"
#include "ui/support/widgets.h"
#include "ui/support/wrap_layout.h"

#include <QGraphicsOpacityEffect>
#include <QMenu>
#include <QPlainTextEdit>

namespace tensorbench::ui {
namespace {

constexpr int shortEditorWidth = 132;
/// About as many letters as a short editor shows.
constexpr std::size_t shortTextLength = 15;

bool areAllShort(const std::vector<std::string>& texts)
{
    return std::ranges::all_of(texts,
                               [](const std::string& text) { return text.size() <= shortTextLength - 2; });
}

bool takesNumbers(const Parameter& parameter)
{
    return parameter.type == ParameterType::Integer || parameter.type == ParameterType::Number ||
           parameter.type == ParameterType::Size;
}

Json typedValue(const QString& text)
{
    return text.trimmed().isEmpty() ? Json() : Json(text.toStdString());
}

class FlagField : public Field {
public:
    explicit FlagField(const Parameter& parameter) : Field(parameter), m_switch(new Switch)
    {
        arrange(m_switch, Placement::BesideLabel);
        connect(m_switch, &QCheckBox::clicked, this, &Field::edited);
    }
    Json value() const override { return m_switch->isChecked(); }
    void setValue(const Json& value) override { m_switch->setChecked(value == true); }

private:
    Switch* m_switch;
};

class ChoiceField : public Field {
public:
    explicit ChoiceField(const Parameter& parameter) : Field(parameter), m_box(new DropDown)
    {
        std::vector<std::string> texts = parameter.choices;
        if (parameter.defaultValue.is_null()) {
            texts.push_back(parameter.placeholder.empty() ? "not set" : parameter.placeholder);
            m_box->addItem(toQt(texts.back()), QString());
        }
        for (const std::string& choice : parameter.choices)
            m_box->addItem(toQt(choice), toQt(choice));
        arrange(m_box, areAllShort(texts) ? Placement::BesideLabel : Placement::UnderLabel);
        connect(m_box, &QComboBox::activated, this, &Field::edited);
    }
    Json value() const override { return typedValue(m_box->currentData().toString()); }
    void setValue(const Json& value) override
    {
        // A value that is no choice is kept, so that it is refused by name and not silently replaced.
        const QString text = toQt(exactCell(value));
        if (m_box->findData(text) < 0)
            m_box->addItem(text, text);
        m_box->setCurrentIndex(m_box->findData(text));
    }

private:
    DropDown* m_box;
};

class ChoiceListField : public Field {
public:
    explicit ChoiceListField(const Parameter& parameter) : Field(parameter)
    {
        auto* chips = new QWidget;
        chips->setLayout(new WrapLayout(4));
        for (const std::string& choice : parameter.choices) {
            m_chips.push_back(makeButton(toQt(choice), "chip", [this] { emit edited(); }));
            m_chips.back()->setCheckable(true);
            chips->layout()->addWidget(m_chips.back());
        }
        arrange(chips, Placement::UnderLabel);
    }
    Json value() const override
    {
        Json chosen;
        for (std::size_t index = 0; index < m_chips.size(); ++index) {
            if (m_chips[index]->isChecked())
                chosen.push_back(parameter().choices[index]);
        }
        return chosen;
    }
    void setValue(const Json& value) override
    {
        for (std::size_t index = 0; index < m_chips.size(); ++index)
            m_chips[index]->setChecked(std::count(value.begin(), value.end(), parameter().choices[index]) >
                                       0);
    }

private:
    std::vector<QPushButton*> m_chips;
};

class LineField : public Field {
public:
    explicit LineField(const Parameter& parameter) : Field(parameter), m_edit(new QLineEdit)
    {
        m_edit->setAcceptDrops(false);
        m_edit->setMaxLength(std::numeric_limits<int>::max());
        m_edit->setPlaceholderText(placeholder());
        if (!parameter.suggestions.empty())
            offerSuggestions();
        const bool isPath = parameter.type == ParameterType::Path;
        const bool isWordy =
            parameter.type == ParameterType::Text && (parameter.isList || parameter.suggestions.empty());
        const std::size_t room = shortTextLength + (parameter.suggestions.empty() ? 3 : 0);
        const bool isShort = !isPath && !isWordy && areAllShort(parameter.suggestions) &&
                             std::cmp_less_equal(placeholder().size(), room);
        arrange(m_edit, isShort ? Placement::BesideLabel : Placement::UnderLabel,
                isPath ? makeBrowseButton() : nullptr);
        if (takesNumbers(parameter))
            stepWithKeys(m_edit, parameter);
        if (parameter.slider)
            addBelow(makeNumberSlider(m_edit, parameter));
        connect(m_edit, &QLineEdit::textEdited, this, &Field::edited);
        connect(m_edit, &QLineEdit::returnPressed, this, &Field::submitted);
    }
    Json value() const override
    {
        return typedValue(parameter().type == ParameterType::Text ? m_edit->text()
                                                                  : m_edit->text().trimmed());
    }
    void setValue(const Json& value) override
    {
        const bool isImplied = value == parameter().defaultValue && !parameter().placeholder.empty();
        m_edit->setText(isImplied ? QString() : toQt(parameterText(parameter(), value)));
        // The end of a path says most; of anything else, the start.
        if (parameter().type != ParameterType::Path)
            m_edit->setCursorPosition(0);
    }

private:
    void enter(const QString& text)
    {
        m_edit->setText(text);
        emit edited();
    }

    void offerSuggestions()
    {
        QAction* open = m_edit->addAction(lineIcon("down"), QLineEdit::TrailingPosition);
        open->setText("Suggestions");
        QList<QKeySequence> keys{Qt::ALT | Qt::Key_Down};
        if (!takesNumbers(parameter()))
            keys << Qt::Key_Down;
        open->setShortcuts(keys);
        open->setShortcutContext(Qt::WidgetShortcut);
        connect(open, &QAction::triggered, this, [this] {
            auto* menu = new QMenu(this);
            menu->setAttribute(Qt::WA_DeleteOnClose);
            menu->setMinimumWidth(m_edit->width());
            for (const std::string& text : parameter().suggestions)
                menu->addAction(withoutMnemonic(toQt(text)), this, [this, text] {
                    enter((parameter().isList ? m_edit->text() + ' ' + toQt(text) : toQt(text)).trimmed());
                });
            menu->popup(m_edit->mapToGlobal(m_edit->rect().bottomLeft()));
        });
    }

    void browse(PathQuestion::Kind kind)
    {
        askForPath(this, {kind, parameterLabel(parameter()), m_edit->text()},
                   [this](const std::filesystem::path& path) { enter(fromPath(path)); });
    }

    QPushButton* makeBrowseButton()
    {
        using Kind = PathQuestion::Kind;
        QPushButton* button = makeIconButton("folder", "Choose: " + parameterLabel(parameter()), {});
        const Kind usual = parameter().isOutput ? Kind::SaveFile : Kind::OpenFile;
        if (parameter().isFolder || std::ranges::count(parameter().opens, "checkpoint") == 0) {
            connect(button, &QPushButton::clicked, this,
                    [this, usual] { browse(parameter().isFolder ? Kind::Folder : usual); });
            return button;
        }
        auto* menu = new QMenu(button);
        menu->addAction("Choose a file…", this, [this, usual] { browse(usual); });
        menu->addAction("Choose a folder…", this, [this] { browse(Kind::Folder); });
        button->setMenu(menu);
        return button;
    }

    QLineEdit* m_edit;
};

class MultilineField : public Field {
public:
    explicit MultilineField(const Parameter& parameter) : Field(parameter), m_edit(new QPlainTextEdit)
    {
        m_edit->setAcceptDrops(false);
        m_edit->viewport()->setAcceptDrops(false);
        m_edit->setTabChangesFocus(true);
        m_edit->setFixedHeight(78);
        m_edit->setPlaceholderText(placeholder());
        arrange(m_edit, Placement::UnderLabel);
        connect(m_edit, &QPlainTextEdit::textChanged, this, &Field::edited);
    }
    Json value() const override { return typedValue(m_edit->toPlainText()); }
    void setValue(const Json& value) override
    {
        const QSignalBlocker quiet(this);
        m_edit->setPlainText(toQt(parameterText(parameter(), value)));
    }

private:
    QPlainTextEdit* m_edit;
};

} // namespace

Field* Field::create(const Parameter& parameter)
{
    if (parameter.editor == "table")
        return new GridField(parameter);
    if (parameter.editor == "multiline")
        return new MultilineField(parameter);
    if (parameter.type == ParameterType::Flag)
        return new FlagField(parameter);
    if (parameter.type != ParameterType::Choice)
        return new LineField(parameter);
    if (parameter.isList)
        return new ChoiceListField(parameter);
    return new ChoiceField(parameter);
}

Field::Field(const Parameter& parameter) : m_parameter(parameter), m_column(makeColumn(this, 0, 4)) {}

void Field::arrange(QWidget* editor, Placement placement, QWidget* extra)
{
    const QString name = parameterLabel(m_parameter);
    const QString unit = toQt(m_parameter.unit);
    const QString title =
        unit.isEmpty() || name.contains(unit, Qt::CaseInsensitive) ? name : name + " (" + unit + ")";
    QLabel* label = makeLabel(title);
    label->setWordWrap(true);
    label->setMinimumWidth(1);
    editor->setObjectName(toQt(m_parameter.name));
    editor->setAccessibleName(title);
    setFocusProxy(editor);

    QHBoxLayout* row = makeRow(nullptr, 0, extra ? 2 : 8);
    if (placement == Placement::BesideLabel) {
        row->addWidget(label, 1);
        editor->setFixedWidth(std::min(shortEditorWidth, editor->maximumWidth()));
    } else {
        m_column->addWidget(label);
    }
    row->addWidget(editor);
    if (extra)
        row->addWidget(extra);
    m_column->addLayout(row);
}

void Field::addBelow(QWidget* control)
{
    m_column->addWidget(control);
}

QString Field::placeholder() const
{
    if (!m_parameter.placeholder.empty())
        return toQt(m_parameter.placeholder);
    if (!m_parameter.defaultValue.is_null())
        return toQt(parameterText(m_parameter, m_parameter.defaultValue));
    return m_parameter.required ? "required" : "";
}

void Field::explain(const QString& help, const QString& whyUnused)
{
    const QString title =
        focusProxy()->accessibleName() + (m_parameter.positional ? "" : "   " + toQt(m_parameter.flag()));
    const QString note = whyUnused.isEmpty() ? QString() : "It has no effect " + whyUnused + ".";
    setStatusTip(help);
    setToolTip(plainToolTip((title + "\n" + help + "\n" + note).trimmed()));
    focusProxy()->setAccessibleDescription((help + " " + note).trimmed());
    if (whyUnused.isEmpty()) {
        setGraphicsEffect(nullptr);
    } else if (!graphicsEffect()) {
        auto* fade = new QGraphicsOpacityEffect(this);
        fade->setOpacity(0.45);
        setGraphicsEffect(fade);
    }
}

void Field::setProblem(const QString& message)
{
    if (!m_problem && message.isEmpty())
        return;
    if (!m_problem) {
        m_problem = makeParagraph({}, "problem");
        m_column->addWidget(m_problem);
    }
    m_problem->setText(message);
    m_problem->setVisible(!message.isEmpty());
}

} // namespace tensorbench::ui
