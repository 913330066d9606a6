// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "ui/support/notice.h"

namespace tensorbench::ui {

/// Chooses the machine that a job runs on. It is hidden while the user has named no remote target.
class TargetChooser : public QWidget {
public:
    /// A faulty file of targets is reported on the notice.
    explicit TargetChooser(Notice& problems);

    void reload();
    /// Empty for this machine.
    std::string target() const;
    void setTarget(const std::string& name);

private:
    Notice& m_problems;
    DropDown* m_box;
};

} // namespace tensorbench::ui
