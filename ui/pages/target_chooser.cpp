// SPDX-License-Identifier: GPL-3.0-or-later
#include "ui/pages/target_chooser.h"

#include "core/job/targets.h"
#include "ui/support/strings.h"

namespace tensorbench::ui {

TargetChooser::TargetChooser(Notice& problems) : m_problems(problems), m_box(new DropDown)
{
    QHBoxLayout* row = makeRow(this, 0, 10);
    row->addWidget(makeLabel("Run on"));
    row->addWidget(m_box, 1);
    describe(m_box, "Run on", "This machine, or a target from " + fromPath(targetsFile()));
    m_box->setObjectName("machine");
    m_box->addItem("This machine", QString());
    hide();
}

void TargetChooser::reload()
{
    inBackground(
        this,
        [this]() -> Continuation {
            return [this, targets = readTargets()] {
                const std::string chosen = target();
                while (m_box->count() > 1)
                    m_box->removeItem(1);
                for (const Target& each : targets)
                    m_box->addItem(toQt(each.name), toQt(each.name));
                setTarget(chosen);
            };
        },
        m_problems.errorHandler());
}

std::string TargetChooser::target() const
{
    return m_box->currentData().toString().toStdString();
}

void TargetChooser::setTarget(const std::string& name)
{
    // An unknown target stays, so that the job is refused and does not quietly run here.
    if (m_box->findData(toQt(name)) < 0 && !name.empty())
        m_box->addItem(toQt(name), toQt(name));
    m_box->setCurrentIndex(name.empty() ? 0 : m_box->findData(toQt(name)));
    setVisible(m_box->count() > 1);
}

} // namespace tensorbench::ui
