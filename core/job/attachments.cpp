// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/attachments.h"

#include "core/base/atomic_output.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/units.h"

#include <boost/algorithm/hex.hpp>

#include <algorithm>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;

/// The files at or below a path, or none when together they are too large to send.
std::vector<fs::path> filesIfSmall(const fs::path& input)
{
    std::error_code ignored;
    if (fs::is_regular_file(input, ignored))
        return fs::file_size(input) <= largestAttachment ? std::vector{input} : std::vector<fs::path>();
    std::vector<fs::path> files;
    std::uintmax_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(input, ignored)) {
        if (!entry.is_regular_file())
            continue;
        constexpr std::uintmax_t costOfName = 1024;
        bytes += entry.file_size() + costOfName;
        if (bytes > largestAttachment)
            return {};
        files.push_back(entry.path());
    }
    return files;
}

void packInput(PackedInputs& packed, const std::string& pointer, const std::string& given)
{
    fs::path input = fs::absolute(given).lexically_normal();
    input = input.has_filename() ? input : input.parent_path();
    Json files = Json::array();
    for (const fs::path& file : filesIfSmall(input)) {
        std::string hex;
        boost::algorithm::hex(InputFile(file).read(), std::back_inserter(hex));
        files.push_back({{"name", file.lexically_relative(input.parent_path())}, {"hex", std::move(hex)}});
    }
    if (!files.empty()) {
        packed.notes.push_back(fmt::format("Sending {}.", given));
        packed.attachments.push_back(
            {{"parameter", pointer}, {"name", input.filename()}, {"files", std::move(files)}});
    } else if (fs::exists(input)) {
        packed.notes.push_back(
            fmt::format("{} is empty or over {}, so it is read from that path on the target.", given,
                        formatBytes(largestAttachment)));
    }
}

fs::path pathInside(const fs::path& folder, const fs::path& name)
{
    if (name.is_absolute() || std::ranges::count(name, fs::path("..")) > 0)
        badInput("An attached file is named '{}', which leads out of its folder.", name.string());
    return folder / name;
}

} // namespace

PackedInputs packInputs(const Manifest& tool, const Json& parameters)
{
    PackedInputs packed;
    for (const Parameter& parameter : tool.parameters) {
        if (parameter.type != ParameterType::Path || parameter.isOutput || parameter.opens.empty())
            continue;
        const Json value = parameters.value(parameter.name, Json());
        if (value.is_string())
            packInput(packed, "/" + parameter.name, value.get<std::string>());
        for (std::size_t i = 0; value.is_array() && i < value.size(); ++i)
            packInput(packed, fmt::format("/{}/{}", parameter.name, i), value[i].get<std::string>());
    }
    return packed;
}

void unpackInputs(const Json& attachments, const fs::path& destination, Json& parameters)
{
    for (std::size_t i = 0; i < attachments.size(); ++i) {
        const Json& input = attachments[i];
        const fs::path folder = destination / std::to_string(i);
        for (const Json& file : input.at("files")) {
            writeFileAtomically(pathInside(folder, file.at("name").get<std::string>()),
                                boost::algorithm::unhex(file.at("hex").get<std::string>()));
        }
        parameters[Json::json_pointer(input.at("parameter").get<std::string>())] =
            pathInside(folder, input.at("name").get<std::string>());
    }
}

} // namespace tensorbench
