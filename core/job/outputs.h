// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/base/descriptor.h"
#include "core/job/job_files.h"

// The one rule for every output. Without --force it replaces only an empty file, or an earlier output of its
// own kind. It never replaces a read-only file, or a file that the run reads.
namespace tensorbench {

struct OutputFile {
    std::string flag; ///< Names it in messages.
    std::filesystem::path path;
    std::string kind; ///< As isEarlierOutput() takes it. Empty if the tool decides what it may replace.
    bool isFolder = false;
};

/// The refusal that --force lifts.
class NeedsForce : public BadInput {
public:
    using BadInput::BadInput;
};

/// Judges by content. The kinds are report, pdf, job, csv, snapshot, tree, result, sample, timings and
/// script_timings. No file is of any other kind.
bool isEarlierOutput(const std::filesystem::path& file, const std::string& kind);

/// The outputs that a job's parameters name. A preview, such as a dry run, has none.
std::vector<OutputFile> outputsOf(const Manifest& tool, const Json& values);

/// Throws BadInput if two outputs have one name, or if an output is one of the inputs.
void requireDistinct(const std::vector<OutputFile>& outputs, const Paths& inputs);

/// Applies the rule to one output before a run, and again before the output is written.
class OutputGuard {
public:
    /// Throws BadInput.
    OutputGuard(OutputFile output, const Paths& inputs, bool force);
    /// Throws BadInput if the file to be replaced was opened or has appeared since.
    void recheck() const;

private:
    OutputFile m_output;
    bool m_isForced = false;
    Descriptor m_watch; ///< Reports any process that opens a file which only --force may replace.
};

} // namespace tensorbench
