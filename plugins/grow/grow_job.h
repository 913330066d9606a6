// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/base_watch.h"
#include "core/growth/output.h"
#include "core/growth/target_shape.h"

#include <memory>

namespace tensorbench::growth {

/// The part of the tool that both of its modules share. The constructor plans the growth and reports the
/// plan.
class GrowJob {
public:
    explicit GrowJob(const Job& job);

    const BaseModel& base() const { return m_base; }
    const GrownModel& grown() const { return m_grown; }

    /// Call this before stage(). Throws BadInput if the output folder may not be written.
    void reserveOutput();
    /// Writes the files under a hidden name, and returns the path by which to check them.
    std::filesystem::path stage();
    /// Moves the files to the output folder, sends the answer, and returns the saved model's path.
    std::filesystem::path commit(const std::string& verdict);
    /// Says what was grown and saved, with the verdict of the checks as a clause.
    void answer(const std::string& verdict) const;
    /// "from 58.6 k to 121 k parameters"
    std::string change() const;
    /// Sentences that name the new experts and layers, each after a space.
    std::string newParts() const;

private:
    const Job& m_job;
    BaseWatch m_watch;
    BaseModel m_base;
    ShapeRequest m_request;
    GrownModel m_grown;
    Output m_output;
    std::unique_ptr<StagedFolder> m_staged;
};

} // namespace tensorbench::growth
