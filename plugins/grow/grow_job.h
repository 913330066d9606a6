// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/output.h"

#include <memory>

namespace tensorbench::growth {

/// The part of the tool that both of its modules share. Making one plans the growth and reports the plan.
class GrowJob {
public:
    explicit GrowJob(const Job& job);

    const ModelSource& base() const { return m_base; }
    const GrownModel& grown() const { return m_grown; }

    /// Comes before stage(). Throws BadInput unless the result may go where it should.
    void reserveOutput();
    /// Writes the files under a hidden name, and returns what to open to check them.
    std::filesystem::path stage();
    /// Gives the files their name, answers, and returns what to open.
    std::filesystem::path commit(const std::string& verdict);
    /// Says what was grown and saved, with the verdict of the checks as a clause.
    void answer(const std::string& verdict) const;
    /// "from 58.6 k to 121 k parameters"
    std::string change() const;

private:
    const Job& m_job;
    ModelSource m_base;
    GrownModel m_grown;
    Output m_output;
    std::unique_ptr<StagedFolder> m_staged;
};

} // namespace tensorbench::growth
