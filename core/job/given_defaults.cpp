// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/given_defaults.h"

#include "core/base/file_kind.h"
#include "core/job/job_files.h"
#include "core/job/parameters.h"

#include <algorithm>

namespace tensorbench {

Json withGivenDefaults(const Manifest& tool, const Json& given, Json resolved)
{
    const Parameter* list = tool.findParameter("not_from_config");
    // A pipe can be read only once.
    const auto isTrainingConfig = [](const NamedPath& input) {
        std::error_code missing;
        return input.parameter->positional && std::filesystem::is_regular_file(input.path, missing) &&
               identifyFile(input.path) == FileKind::TrainingConfig;
    };
    if (!list || std::ranges::none_of(namedPaths(tool, resolved), isTrainingConfig))
        return resolved;
    for (const auto& [key, value] : given.items()) {
        const Parameter& parameter = requireParameter(tool, key);
        const std::string word = parameter.flag().substr(2);
        const Json typed = resolveValue(parameter, value);
        if (!typed.is_null() && typed == parameter.defaultValue &&
            std::ranges::count(list->choices, word) > 0)
            resolved[list->name].push_back(word);
    }
    return resolved;
}

} // namespace tensorbench
