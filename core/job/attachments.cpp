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

constexpr std::uintmax_t costOfName = 1024;

bool fitTogether(const Paths& files)
{
    std::uintmax_t bytes = 0;
    for (const fs::path& file : files)
        bytes += fs::file_size(file) + (files.size() > 1 ? costOfName : 0);
    return bytes <= largestAttachment;
}

/// The copy keeps the whole path, so that the files of one input keep their places relative to each other.
std::string attachedName(const fs::path& path)
{
    return fs::absolute(path).lexically_normal().relative_path();
}

void packInput(PackedInputs& packed, const NamedPath& input, const Json& values)
{
    const std::string given = input.path;
    const std::string limit = formatBytes(largestAttachment);
    Paths files = filesReadFor(input, values);
    const bool isModel = std::ranges::count(input.parameter->opens, "checkpoint") > 0;
    if (files.empty() && !isModel)
        files = visibleFilesIn(input.path, largestAttachment / costOfName + 1);
    if (!fitTogether(files) && fs::is_regular_file(input.path) && fitTogether({input.path})) {
        packed.notes.push_back(
            fmt::format("The files that go with {} are over {}, and are not sent.", given, limit));
        files = {input.path};
    }
    if (files.empty() || !fitTogether(files)) {
        packed.notes.push_back(
            fmt::format("{} is empty or over {}, so it is read from that path on the target.", given, limit));
        return;
    }
    Json attached = Json::array();
    for (const fs::path& file : files) {
        const std::string bytes = InputFile(file).read();
        attached.push_back({{"name", attachedName(file)}, {"hex", boost::algorithm::hex(bytes)}});
        packed.notes.push_back(
            fmt::format("Sending {} ({}).", file.string(), formatBytes(static_cast<double>(bytes.size()))));
    }
    packed.attachments.push_back({{"parameter", input.place.to_string()},
                                  {"name", attachedName(input.path)},
                                  {"files", std::move(attached)}});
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
    for (NamedPath& input : namedPaths(tool, parameters)) {
        if (std::error_code missing; !isInput(*input.parameter) || !fs::exists(input.path, missing))
            continue;
        // Python looks for a linked script's modules beside the link's target.
        if (input.parameter->executes && fs::is_symlink(input.path))
            input.path = realPath(input.path);
        packInput(packed, input, parameters);
    }
    return packed;
}

Paths unpackInputs(const Json& attachments, const fs::path& destination, Json& parameters)
{
    Paths originals;
    for (std::size_t i = 0; i < attachments.size(); ++i) {
        const Json& input = attachments[i];
        const fs::path folder = destination / std::to_string(i);
        for (const Json& file : input.at("files")) {
            const auto name = file.at("name").get<std::string>();
            writeFileAtomically(pathInside(folder, name),
                                boost::algorithm::unhex(file.at("hex").get<std::string>()));
            originals.emplace_back("/" + name);
        }
        parameters[Json::json_pointer(input.at("parameter").get<std::string>())] =
            pathInside(folder, input.at("name").get<std::string>());
    }
    return originals;
}

} // namespace tensorbench
