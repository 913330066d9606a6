// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/outputs.h"

#include "core/base/atomic_output.h"
#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/job/parameters.h"
#include "core/report/csv.h"

#include <poll.h>
#include <sys/inotify.h>

#include <set>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

Names documentKeys(const fs::path& file)
{
    const Json document = readDocument(file, DocumentSize::Large);
    Names keys;
    for (const auto& [key, value] : document.items())
        keys.insert(key);
    return keys;
}

/// Without their numbers, so that "tables.0" and "tables.1" are both "tables.".
Names tensorNames(const fs::path& file)
{
    Names names;
    for (const TensorView& tensor : readCheckpointFile(Storage::ofFile(file), file).tensors)
        names.insert(tensor.path.substr(0, tensor.path.find_last_not_of("0123456789") + 1));
    return names;
}

/// A saved job has no comments, and its values are JSON. A job that was written by hand is the user's work.
bool isSavedJobLine(const std::string& line)
{
    const std::size_t colon = line.find(": ");
    if (line.starts_with("tool: ") || line == "parameters:")
        return line.find('#') == std::string::npos;
    return colon < line.find('#') && parseJson(line.substr(colon + 2));
}

bool matchesKind(const fs::path& file, const std::string& kind)
{
    using namespace std::string_view_literals;
    const std::string head = InputFile(file).read(1 << 20);
    const auto has = [&](std::string_view text) { return head.find(text) != std::string::npos; };
    if (kind == "report") // The start is enough for a report that is too large to parse, or was cut short.
        return head.starts_with("{\n \"format\": 1,\n \"tool\": ") ||
               (has(R"("tool")") &&
                std::ranges::includes(documentKeys(file), Names{"format", "status", "tables", "tool"}));
    if (kind == "pdf")
        return head.starts_with("%PDF") && has("/Creator (\xFE\xFF\0T\0e\0n\0s\0o\0r\0b\0e\0n\0c\0h"sv);
    if (kind == "csv")
        return head.starts_with(file.filename() == runCsvName ? runCsvHeader : summaryCsvHeader);
    if (kind == "snapshot") // A recorded snapshot lacks this first key.
        return head.starts_with("\x80\x02}(X\x0B\0\0\0tensorbench"sv);
    if (kind == "tree") {
        Names keys = documentKeys(file);
        keys.erase("complex_values");
        return keys == Names{"inputs", "output", "size_dict", "path", "sliced", "projected"};
    }
    if (kind == "result")
        return tensorNames(file) == Names{"result"};
    if (kind == "sample") {
        Names names = tensorNames(file);
        for (const char* name : {"weights", "gradient", "updated_tables.", "states.", "updated_states."})
            names.erase(name);
        return names == Names{"tables.", "indices", "offsets", "output"};
    }
    std::vector<std::string> lines = split(decodeText(head), "\n");
    lines.resize(lines.size() - (lines.size() > 1 ? 1 : 0)); // The last is empty, or was cut.
    if (kind == "job")
        return head.starts_with("format: ") && has("\ntool: ") && std::ranges::all_of(lines, isSavedJobLine);
    const auto isTiming = [](const std::string& line) { return line.find(" GB/s, ") != std::string::npos; };
    // A benchmark script prints other lines between its timings.
    return kind == "timings" ? std::ranges::all_of(lines, isTiming)
                             : kind == "script_timings" && std::ranges::any_of(lines, isTiming);
}

bool needsForce(const OutputFile& output)
{
    std::error_code missing;
    return !output.kind.empty() && fs::is_regular_file(output.path, missing) &&
           fs::file_size(output.path, missing) > 0 && !isEarlierOutput(output.path, output.kind);
}

/// True if `file` is `other`, or would have to be a folder above it.
bool isInTheWayOf(const OutputFile& file, const OutputFile& other)
{
    std::error_code missing;
    if (file.isFolder || fs::is_other(file.path, missing))
        return false;
    return fs::equivalent(file.path, other.path, missing) ||
           (realPath(other.path).string() + '/').starts_with(realPath(file.path).string() + '/');
}

} // namespace

bool isEarlierOutput(const fs::path& file, const std::string& kind)
{
    try {
        return matchesKind(file, kind);
    } catch (const std::exception&) {
        return false;
    }
}

std::vector<OutputFile> outputsOf(const Manifest& tool, const Json& values)
{
    std::vector<OutputFile> outputs;
    for (const auto& [name, value] : tool.preview.items()) {
        if (value == true && isSet(values, name))
            return outputs;
    }
    for (const auto& [parameter, place, path] : namedPaths(tool, values)) {
        const bool isFromScript = parameter->replaces == "timings" && executesUserCode(tool, values);
        if (parameter->isOutput)
            outputs.push_back({parameter->flag(), path, isFromScript ? "script_timings" : parameter->replaces,
                               parameter->isFolder});
    }
    return outputs;
}

void requireDistinct(const std::vector<OutputFile>& outputs, const Paths& inputs)
{
    for (const OutputFile& output : outputs) {
        for (const OutputFile& other : outputs) {
            if (&output != &other && isInTheWayOf(output, other))
                badInput("{} and {} would both write {}. Give each its own name.", output.flag, other.flag,
                         output.path.string());
        }
        for (const fs::path& input : inputs) {
            if (std::error_code missing; fs::equivalent(output.path, input, missing))
                badInput("{} is an input of this run, which is never overwritten. Choose another name.",
                         output.path.string());
        }
    }
}

OutputGuard::OutputGuard(OutputFile output, const Paths& inputs, bool force) : m_output(std::move(output))
{
    if (m_output.isFolder)
        return;
    requireDistinct({m_output}, inputs);
    requireWritable(m_output.path);
    // The kernel sees what no list of inputs can: the files that a script or a library opens. An earlier
    // output is not watched, because people read the last report while they wait for the next.
    m_isForced = force && needsForce(m_output);
    if (m_isForced) {
        m_watch = Descriptor(::inotify_init1(IN_CLOEXEC));
        ::inotify_add_watch(m_watch.get(), m_output.path.c_str(), IN_OPEN | IN_DELETE_SELF);
    }
    recheck();
}

void OutputGuard::recheck() const
{
    const std::string name = m_output.path;
    if (pollfd watch{m_watch.get(), POLLIN, 0}; ::poll(&watch, 1, 0) > 0)
        badInput("{} was opened during this run, and an input is never overwritten. Choose another name.",
                 name);
    if (!m_isForced && needsForce(m_output))
        throw NeedsForce(fmt::format("{} already exists, and is not known to be an earlier output of {}. "
                                     "Choose another name, or replace it with --force.",
                                     name, m_output.flag));
}

} // namespace tensorbench
