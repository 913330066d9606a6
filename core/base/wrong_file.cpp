// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/wrong_file.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tensorbench {

namespace {

using namespace std::string_view_literals;

struct Signature {
    std::size_t offset;
    std::string_view magic;
    std::string_view what;
    std::string_view remedy;
};

constexpr std::string_view useOriginal = "Use the PyTorch or safetensors checkpoint that it was made from.";
constexpr std::string_view convertFirst = "Convert it to a PyTorch or safetensors checkpoint.";
constexpr std::string_view unpackFirst = "Unpack it first.";

constexpr std::array signatures{
    Signature{0, "version https://git-lfs", "a Git LFS pointer, not the file itself",
              "Run `git lfs pull` in its repository, or download the file."},
    Signature{0, "/annex/objects/", "a git-annex pointer, not the file itself", "Run `git annex get` on it."},
    Signature{0, "lmgg", "a GGML model, as llama.cpp once used", useOriginal},
    Signature{0, "tjgg", "a GGML model, as llama.cpp once used", useOriginal},
    Signature{4, "TFL3", "a TensorFlow Lite model", useOriginal},
    Signature{4, "PTMF", "a TorchScript model for mobile devices", useOriginal},
    Signature{4, "ET12", "an ExecuTorch program", useOriginal},
    Signature{0, "\x89HDF\r\n", "an HDF5 file, as Keras writes", convertFirst},
    Signature{0, "\x1f\x8b\x08", "compressed with gzip", unpackFirst},
    Signature{4, "1AY&SY", "compressed with bzip2", unpackFirst},
    Signature{0, "\xfd\x37zXZ", "compressed with xz", unpackFirst},
    Signature{0, "\x28\xb5\x2f\xfd", "compressed with zstd", unpackFirst},
    Signature{0, "7z\xbc\xaf", "a 7-Zip archive", unpackFirst},
    Signature{257, "ustar\0"sv, "a tar archive", unpackFirst},
    Signature{257, "ustar  \0"sv, "a tar archive", unpackFirst},
    Signature{0, "PAR1\x15", "a Parquet table", "Export the column that you need."},
    Signature{0, "%PDF-", "a PDF document", "Check that it is the right file."},
    Signature{0, "\x89PNG", "a PNG image", "Check that it is the right file."},
    Signature{0, "\xff\xd8\xff\xe0", "a JPEG image", "Check that it is the right file."},
};

std::string lowerCaseStart(std::string_view content)
{
    std::string start = lowerCase(content.substr(0, wrongFileSampleBytes));
    return start.erase(0, start.find_first_not_of("\xef\xbb\xbf \t\r\n"));
}

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> starts)
{
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// ONNX has no magic number, but starts with its version and then a producer's name or the graph.
bool looksLikeOnnx(std::string_view content)
{
    constexpr char highestVersion = 20;
    if (content.size() < 16 || content[0] != '\x08' || content[1] < 1 || content[1] > highestVersion)
        return false;
    if (content[2] == '\x3a')
        return content.substr(4, 8).find('\x0a') != std::string_view::npos;
    const auto isName = [](char letter) { return letter >= '0' && letter <= 'z'; };
    return content[2] == '\x12' &&
           (content.substr(3, 2) == "\0\x1a"sv || std::ranges::all_of(content.substr(4, 4), isName));
}

} // namespace

std::optional<std::string> describeWrongFile(std::string_view content)
{
    if (content.empty())
        return "is empty, as after a failed download or save. Get the file again.";
    for (const Signature& signature : signatures) {
        if (content.size() > signature.offset &&
            content.substr(signature.offset).starts_with(signature.magic))
            return fmt::format("is {}. {}", signature.what, signature.remedy);
    }
    // A version follows, where a text about the format has a word.
    if (content.starts_with("GGUF") && content.size() > 4 && static_cast<unsigned char>(content[4]) < '\t')
        return fmt::format("is a GGUF model, as llama.cpp uses. {}", useOriginal);
    if (looksLikeOnnx(content))
        return fmt::format("is an ONNX model. {}", useOriginal);

    constexpr std::string_view downloadAgain = "The download failed or needed a login: get the file again.";
    const std::string start = lowerCaseStart(content);
    const auto mentions = [&](std::string_view words) { return start.find(words) != std::string::npos; };
    if (startsWithAny(start, {"<!doctype html", "<html", "<head>", "<body"}) ||
        (startsWithAny(start, {"<!--", "<?xml"}) && (mentions("<html") || mentions("<!doctype html"))))
        return fmt::format("is an HTML page, not the file itself. {}", downloadAgain);
    // A list of shapes may start with 404 as well.
    const bool is404 =
        start.starts_with("404") && (trimmed(start) == "404" || mentions("not found") || mentions("error"));
    if (content.size() < wrongFileSampleBytes &&
        (is404 ||
         startsWithAny(start, {"<?xml", "<error>", "{\"error\"", "entry not found", "repository not found",
                               "invalid username or password", "access to model"})))
        return fmt::format("is a server's error message, not the file itself. {}", downloadAgain);
    return std::nullopt;
}

bool isNamedAsWeights(const std::filesystem::path& path)
{
    constexpr std::array extensions{".safetensors"sv, ".pt"sv, ".pth"sv, ".ckpt"sv, ".bin"sv};
    return std::ranges::count(extensions, lowerCase(path.extension().string())) > 0;
}

bool isShardIndexName(const std::filesystem::path& path)
{
    return lowerCase(path.filename().string()).ends_with(".index.json");
}

} // namespace tensorbench
