// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/support/widgets.h"

namespace tensorbench::ui {

class WrapLayout;

/// A message or a question in place, where a dialog would stop the user. Hidden until it is posted.
class Notice : public QFrame {
public:
    enum class Tone { Info, Success, Warning, Error };
    struct Choice {
        QString title;
        Continuation action;
    };

    explicit Notice(bool closable);

    /// Taking any choice closes the notice.
    void post(Tone tone, const QString& text, const std::vector<Choice>& choices = {});
    /// Shows the text, or hides the notice where there is none.
    void mirror(Tone tone, const QString& text);
    ErrorHandler errorHandler();
    QString text() const { return m_text->text(); }

private:
    IconLabel* m_icon;
    QLabel* m_text;
    WrapLayout* m_choices;
    std::optional<Tone> m_tone;
};

} // namespace tensorbench::ui
