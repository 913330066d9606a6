// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/formats/checkpoints/file_readers.h"

#include "core/base/errors.h"
#include "core/base/units.h"
#include "core/base/wrong_file.h"
#include "core/formats/format_limits.h"

namespace tensorbench {

namespace {

std::string describeOtherFile(std::string_view content)
{
    if (const auto wrongFile = describeWrongFile(content))
        return *wrongFile;
    const std::string_view start = content.substr(0, 64);
    if (start.find_first_not_of('\0') == std::string_view::npos)
        return "starts with zeros, as an unfinished download does. Get the file again.";
    if (start.starts_with("\x93NUMPY"))
        return "is a NumPy array, not a checkpoint. Save the weights with torch.save or safetensors.";
    if (start.size() > 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
        return "is a plain pickle, not a file that torch.save wrote. Save it with torch.save or, if it holds "
               "a "
               "contraction tree, open it with the tree tool.";
    if (start.starts_with('{'))
        return "is JSON, not a checkpoint. Give the file with the weights, or the model's folder.";
    return "is not a checkpoint. Give a torch.save or safetensors file, or a folder that holds one.";
}

void checkViewExpansion(const Checkpoint& checkpoint, std::uint64_t fileBytes, const std::string& origin)
{
    double total = 0;
    for (const TensorView& tensor : checkpoint.tensors)
        total += static_cast<double>(tensor.byteCount());
    if (total > static_cast<double>(limits::viewAllowance + limits::viewRatio * fileBytes))
        badInput(
            "{} repeats its data into {} of tensors, past the limit of 4 GiB plus {} times its size. Save it "
            "without the expanded tensors.",
            origin, formatBytes(total), limits::viewRatio);
}

} // namespace

std::optional<CheckpointFormat> recogniseCheckpoint(std::string_view content)
{
    using namespace std::string_view_literals;
    // A header's length comes first, and can spell the start of any other format.
    if (content.size() > 8 && content[8] == '{' && content.substr(4, 4) == "\0\0\0\0"sv)
        return CheckpointFormat::Safetensors;
    if (content.starts_with("PK\x03\x04") || content.starts_with("PK\x05\x06"))
        return CheckpointFormat::TorchZip;
    const std::string_view start = content.substr(0, 32);
    for (const std::string_view magic :
         {"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", "L119547037146038801333356L"}) {
        if (start.find(magic) != std::string_view::npos)
            return CheckpointFormat::TorchLegacy;
    }
    // With an absurd length, so that the reader can say so.
    if (content.size() > 8 && content.substr(8).starts_with("{\"") && content[0] != '{' &&
        !describeWrongFile(content))
        return CheckpointFormat::Safetensors;
    return std::nullopt;
}

Checkpoint readCheckpointFile(const Storage& file, const std::string& origin)
{
    const auto format = recogniseCheckpoint(file.text());
    if (!format)
        badInput("{} {}", origin, describeOtherFile(file.text()));
    Checkpoint checkpoint = format == CheckpointFormat::Safetensors ? readSafetensors(file, origin)
                            : format == CheckpointFormat::TorchZip  ? readTorchZip(file, origin)
                                                                    : readTorchLegacy(file, origin);
    checkViewExpansion(checkpoint, file.bytes.size(), origin);
    return checkpoint;
}

} // namespace tensorbench
