// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/support/notice.h"

#include "ui/support/strings.h"
#include "ui/support/wrap_layout.h"

namespace tensorbench::ui {

Notice::Notice(bool closable)
    : m_icon(new IconLabel("info", 17, &Theme::accent)),
      m_text(makeParagraph({})),
      m_choices(new WrapLayout(6))
{
    QHBoxLayout* row = makeRow(this, 10, 9);
    QVBoxLayout* body = makeColumn(nullptr, 0, 8);
    body->addWidget(m_text);
    body->addLayout(m_choices);
    row->addWidget(m_icon, 0, Qt::AlignTop);
    row->addLayout(body, 1);
    if (closable) {
        QPushButton* close = makeIconButton("close", "Close this message", [this] { hide(); });
        close->setFixedSize(18, 18);
        row->addWidget(close, 0, Qt::AlignTop);
    }
    hide();
}

void Notice::post(Tone tone, const QString& text, const std::vector<Choice>& choices)
{
    struct Look {
        const char* role;
        const char* icon;
        QColor Theme::* color;
    };
    constexpr std::array looks{Look{"info", "info", &Theme::accent}, Look{"success", "pass", &Theme::good},
                               Look{"warning", "warning", &Theme::caution},
                               Look{"error", "fail", &Theme::bad}};
    if (std::exchange(m_tone, tone) != tone) {
        const Look& look = looks[static_cast<std::size_t>(tone)];
        setRole(this, look.role);
        m_icon->setIcon(look.icon, look.color);
    }
    m_text->setText(boundedText(text));
    setAccessibleName(m_text->text());
    clearLayout(m_choices);
    for (const Choice& choice : choices) {
        m_choices->addWidget(makeButton(choice.title, "", [this, action = choice.action] {
            hide();
            if (action)
                action();
        }));
    }
    show();
}

void Notice::mirror(Tone tone, const QString& text)
{
    if (text.isEmpty())
        hide();
    else if (isHidden() || boundedText(text) != m_text->text() || tone != m_tone)
        post(tone, text);
}

ErrorHandler Notice::errorHandler()
{
    return [this](const QString& message) { post(Tone::Error, message); };
}

} // namespace tensorbench::ui
