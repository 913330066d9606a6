// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/model/sizer.h"

#include <list>
#include <memory>
#include <tuple>

namespace tensorbench::memory {

/// Completes the options from `task` and `image_size`, and asks for Python where the native engine, which has
/// one task and few recipes, will not do.
void chooseEngine(const Job& job, const Settings& settings, models::ModelOptions& options);

/// Traces any recipe. The engine's part is traced once, by Python if the native engine lacks it.
class DryRuns {
public:
    /// `openInPython` may be empty, and may throw BadInput. Such recipes are then unfit.
    DryRuns(models::Sizer& model, std::function<std::unique_ptr<models::Sizer>()> openInPython);

    /// A DryRun.
    Trace operator()(const Settings& settings, std::int64_t batch, const Target& target);
    /// Applies the rest of the recipe to a trace of tracedSettings(), unless the script has done so itself.
    Trace completed(Trace trace, Settings settings, const Target& target) const;
    /// Why some recipes could not be traced. Empty if all could.
    const std::string& pythonFault() const { return m_pythonFault; }

private:
    using Key = std::tuple<Settings, std::int64_t, double>;
    using Recent = std::pair<Key, Trace>;

    models::Sizer& engineFor(const Settings& settings);

    models::Sizer& m_model;
    std::function<std::unique_ptr<models::Sizer>()> m_openInPython;
    std::unique_ptr<models::Sizer> m_inPython;
    std::string m_pythonFault;
    std::list<Recent> m_recent; ///< Without the host's blocks. The last one used comes first.
};

} // namespace tensorbench::memory
