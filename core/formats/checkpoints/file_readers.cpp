// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/file_readers.h"

#include "core/base/errors.h"
#include "core/base/file_kind.h"
#include "core/base/units.h"
#include "core/formats/format_limits.h"

namespace tensorbench {

namespace {

std::string describeOtherFile(std::string_view content)
{
    if (const auto wrongFile = describeWrongFile(content))
        return *wrongFile;
    if (content.substr(0, 64).find_first_not_of('\0') == std::string_view::npos)
        return "starts with zeros, as an unfinished download does. Get the file again.";
    if (sniffFormat(content) == FileFormat::NumPy)
        return "is a NumPy array, not a checkpoint. Save the weights with torch.save or safetensors.";
    if (sniffFormat(content) == FileFormat::Pickle)
        return "is a plain pickle, not a file that torch.save wrote. Save it with torch.save or, if it holds "
               "a contraction tree, open it with the tree tool.";
    if (content.starts_with('{'))
        return "is JSON, not a checkpoint. Give the file with the weights, or the model's folder.";
    return "is not a checkpoint. Give a torch.save or safetensors file, or a folder that holds one.";
}

void checkViewExpansion(const Checkpoint& checkpoint, std::uint64_t fileBytes, const std::string& origin)
{
    double total = 0;
    for (const TensorView& tensor : checkpoint.tensors)
        total += static_cast<double>(tensor.storedBytes());
    if (total > static_cast<double>(limits::viewAllowance + limits::viewRatio * fileBytes))
        badInput(
            "{} repeats its data into {} of tensors, past the limit of 4 GiB plus {} times its size. Save it "
            "without the expanded tensors.",
            origin, formatBytes(total), limits::viewRatio);
}

} // namespace

Checkpoint readCheckpointFile(const Storage& file, const std::string& origin, Formats formats)
{
    const FileFormat format = sniffFormat(file.text());
    const bool readsGguf = formats == Formats::All && isGguf(file.text());
    if (!readsGguf && !isCheckpointFormat(format))
        badInput("{} {}", origin, describeOtherFile(file.text()));
    Checkpoint checkpoint = readsGguf                           ? readGguf(file, origin)
                            : format == FileFormat::Safetensors ? readSafetensors(file, origin)
                            : format == FileFormat::Zip         ? readTorchZip(file, origin)
                                                                : readTorchLegacy(file, origin);
    checkViewExpansion(checkpoint, file.bytes.size(), origin);
    return checkpoint;
}

} // namespace tensorbench
