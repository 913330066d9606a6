// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/forms/number_controls.h"

#include "core/base/units.h"
#include "ui/forms/stepping.h"
#include "ui/support/strings.h"

#include <QKeyEvent>
#include <QLineEdit>
#include <QSlider>

#include <map>

namespace tensorbench::ui {
namespace {

/// Unlike setText(), this counts as an edit and can be undone.
void retype(QLineEdit& edit, const QString& text)
{
    edit.selectAll();
    edit.insert(text);
}

class KeyStepper : public QObject {
public:
    KeyStepper(QLineEdit* edit, const Parameter& parameter)
        : QObject(edit), m_edit(edit), m_parameter(parameter)
    {
    }

    bool eventFilter(QObject*, QEvent* event) override
    {
        if (event->type() != QEvent::KeyPress)
            return false;
        const std::map<int, NumberStep> steps{{Qt::Key_Up, NumberStep::Up},
                                              {Qt::Key_Down, NumberStep::Down},
                                              {Qt::Key_PageUp, NumberStep::Double},
                                              {Qt::Key_PageDown, NumberStep::Halve}};
        const auto step = steps.find(static_cast<QKeyEvent*>(event)->key());
        if (step == steps.end())
            return false;
        const int cursor = m_edit->cursorPosition();
        if (const auto text = steppedText(m_parameter, m_edit->text(), cursor, step->second)) {
            // The cursor stays in the same number of a list, though that grows or shrinks.
            const QString before = m_edit->text();
            const auto firstChange = std::ranges::mismatch(*text, before).in1 - text->begin();
            retype(*m_edit, *text);
            if (m_parameter.isList)
                m_edit->setCursorPosition(static_cast<int>(firstChange));
        }
        return true;
    }

private:
    QLineEdit* m_edit;
    const Parameter& m_parameter;
};

/// Leaves the wheel to the page, so that scrolling a form changes no value.
class FormSlider : public QSlider {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

} // namespace

void stepWithKeys(QLineEdit* edit, const Parameter& parameter)
{
    edit->installEventFilter(new KeyStepper(edit, parameter));
}

QWidget* makeNumberSlider(QLineEdit* edit, const Parameter& parameter)
{
    const std::vector<std::int64_t> stops = sliderStops(parameter);
    auto* slider = new FormSlider;
    slider->setOrientation(Qt::Horizontal);
    slider->setObjectName(toQt(parameter.name));
    slider->setAccessibleName(edit->accessibleName());
    slider->setFocusPolicy(Qt::NoFocus); // The arrow keys of the text reach the same stops.
    slider->setRange(0, static_cast<int>(stops.size()) - 1);
    slider->setPageStep(2);
    QObject::connect(slider, &QSlider::valueChanged, edit, [edit, stops](int stop) {
        retype(*edit, QString::number(stops.at(stop)));
        edit->setFocus();
    });
    const auto follow = [edit, slider, stops](const QString& text) {
        const QString first = (text.isEmpty() ? edit->placeholderText() : text).section(',', 0, 0);
        const QSignalBlocker quiet(slider);
        if (const auto value = parseInteger(first.toStdString()))
            slider->setValue(static_cast<int>(std::ranges::lower_bound(stops, *value) - stops.begin()));
    };
    QObject::connect(edit, &QLineEdit::textChanged, slider, follow);
    follow(edit->text());
    return slider;
}

} // namespace tensorbench::ui
