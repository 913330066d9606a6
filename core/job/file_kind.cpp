// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/file_kind.h"

#include "core/base/documents.h"
#include "core/base/input_file.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace tensorbench {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::size_t sniffedBytes = 1 << 16;
constexpr std::size_t largestParsedDocument = 16 << 20;

bool mentions(std::string_view text, std::string_view word)
{
    return text.find(word) != std::string_view::npos;
}

bool looksLikeCheckpoint(std::string_view head)
{
    constexpr auto legacyTorchMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"sv;
    const bool isSafetensors = head.size() > 9 && head.substr(5, 4) == "\0\0\0{"sv;
    return isSafetensors || head.starts_with("PK\3\4") || head.starts_with("GGUF") ||
           head.starts_with("version https://git-lfs") || mentions(head.substr(0, 32), legacyTorchMagic);
}

bool looksLikePickle(std::string_view head, std::size_t fileSize)
{
    return head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5 &&
           (head.size() < fileSize ? head[2] == '\x95' || mentions("(]}c", head.substr(2, 1))
                                   : head.back() == '.');
}

bool looksLikeText(std::string_view text)
{
    return std::ranges::none_of(text, [](unsigned char byte) { return byte < '\t'; });
}

/// Lines of mostly digits, allowing for a title and a header.
bool looksLikeTableOfNumbers(std::string_view text)
{
    int numeric = 0;
    int other = 0;
    for (const std::string& line : split(text, "\n")) {
        if (trimmed(line).empty() || line.starts_with('#'))
            continue;
        const auto cells = split(line, ",;\t ");
        const auto numbers = std::ranges::count_if(cells, [](const std::string& cell) {
            return mentions("0123456789", cell.substr(0, 1)) && !cell.empty();
        });
        ++(numbers >= 2 && cells.size() <= 16 ? numeric : other);
    }
    return numeric > 0 && other <= 2;
}

FileKind kindOfDocument(const Json& document)
{
    if (document.is_array())
        return !document.empty() && document[0].is_structured() ? FileKind::Shapes : FileKind::Unknown;
    const auto has = [&](const char* key) { return findMember(document, key) != nullptr; };
    if (has("tool"))
        return has("status") ? FileKind::Report : FileKind::Job;
    if ((has("inputs") && has("size_dict")) || has("einsum"))
        return has("path") ? FileKind::Tree : FileKind::Network;
    if (has("shapes"))
        return FileKind::Shapes;
    if (has("weight_map"))
        return FileKind::Checkpoint;
    if (has("model_type") || has("architectures") || has("hidden_size") || has("d_model") || has("n_embd"))
        return FileKind::Config;
    return FileKind::Unknown;
}

FileKind kindOfText(const InputFile& file, std::string_view head)
{
    if (mentions(head, "def build(") || lowerCase(file.path().extension().string()) == ".py")
        return FileKind::Script;
    if (file.size() > largestParsedDocument)
        return mentions(head.substr(0, 100), R"("tool":)") ? FileKind::Report : FileKind::Text;
    try {
        if (const FileKind kind = kindOfDocument(readDocument(file.path(), DocumentSize::Large));
            kind != FileKind::Unknown)
            return kind;
    } catch (const BadInput&) {
        // A broken document still goes to the reader that can say what is wrong with it.
        if (trimmed(head).starts_with("[["))
            return FileKind::Shapes;
    }
    if (trimmed(head).starts_with('{'))
        return FileKind::Unknown;
    return looksLikeTableOfNumbers(head) ? FileKind::Shapes : FileKind::Text;
}

FileKind kindOfFile(const InputFile& file)
{
    const std::string head = file.read(sniffedBytes);
    if (head.empty())
        return FileKind::Unknown;
    if (looksLikeCheckpoint(head))
        return FileKind::Checkpoint;
    if (looksLikePickle(head, file.size()) || (head[0] == '\x80' && mentions(head, "cotengra")))
        return mentions(file.read(largestParsedDocument), "cotengra") ? FileKind::Tree : FileKind::Checkpoint;

    const std::string extension = lowerCase(file.path().extension().string());
    for (const char* ofWeights : {".pt", ".pth", ".ckpt", ".safetensors", ".onnx"}) {
        if (extension == ofWeights)
            return FileKind::Checkpoint;
    }
    // Small token ids look like UTF-16 without a BOM.
    const bool isRaw = extension == ".bin" || extension == ".npy";
    if (const std::string text = decodeText(head); looksLikeText(isRaw ? head : text))
        return kindOfText(file, text);
    return isRaw || mentions(extension, "tok") || mentions(extension, "16") || mentions(extension, "32")
               ? FileKind::Tokens
               : FileKind::Unknown;
}

} // namespace

std::string fileKindName(FileKind kind)
{
    constexpr std::array names{"unknown", "checkpoint", "config", "tree",   "network", "shapes",
                               "tokens",  "text",       "script", "report", "job"};
    return names.at(static_cast<std::size_t>(kind));
}

FileKind identifyFile(const fs::path& path)
{
    std::error_code ignored;
    if (fs::is_directory(path, ignored))
        return FileKind::Checkpoint;
    try {
        return kindOfFile(InputFile(path));
    } catch (const std::exception&) {
        return FileKind::Unknown;
    }
}

} // namespace tensorbench
