// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/file_kind.h"

#include "core/base/documents.h"
#include "core/base/input_file.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tensorbench {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t largestParsedDocument = 16 << 20;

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
    Signature{0, "PAR1\x15", "a Parquet table", "Only eval reads data sets."},
    Signature{0, "%PDF-", "a PDF document", "Check that it is the right file."},
    Signature{0, "\x89PNG", "a PNG image", "Check that it is the right file."},
    Signature{0, "\xff\xd8\xff\xe0", "a JPEG image", "Check that it is the right file."},
};

bool mentions(std::string_view text, std::string_view word)
{
    return text.find(word) != std::string_view::npos;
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

/// An instance of the Einsum Benchmark is a pickled tuple that starts with its equation.
bool startsWithEquation(std::string_view pickle)
{
    constexpr std::size_t frameBytes = 9;
    pickle.remove_prefix(2);
    while (pickle.size() > frameBytes && (pickle[0] == '\x95' || pickle[0] == '('))
        pickle.remove_prefix(pickle[0] == '(' ? 1 : frameBytes);
    if (pickle.size() < frameBytes || (pickle[0] != '\x8c' && pickle[0] != 'X'))
        return false;
    const std::string_view text =
        pickle[0] == 'X' ? pickle.substr(5) : pickle.substr(2, static_cast<unsigned char>(pickle[1]));
    const std::string_view start = text.substr(0, text.find("->"));
    return mentions(start, ",") && std::ranges::all_of(start, [](unsigned char byte) {
               return byte >= 'A' || byte == ',' || byte == '.';
           });
}

/// Tells a table of texts from a table of shapes, which may have names but is mostly digits.
bool holdsProse(std::string_view table)
{
    const std::string_view rows = table.substr(std::min(table.find('\n'), table.size()));
    const auto digits = std::ranges::count_if(rows, [](char byte) { return byte >= '0' && byte <= '9'; });
    return !looksLikeTableOfNumbers(table) && digits * 10 < std::ssize(rows);
}

bool holdsJsonLines(std::string_view text)
{
    const std::size_t end = text.find("}\n{");
    return text.starts_with('{') && end != std::string_view::npos && end + 1 == text.find('\n');
}

FileKind kindOfDocument(const Json& document)
{
    if (document.is_array()) {
        if (document.empty() || !document[0].is_structured())
            return FileKind::Unknown;
        const auto has = [&](const char* key) { return findMember(document[0], key) != nullptr; };
        const bool holdsTexts = std::ranges::any_of(
            std::array{"text", "messages", "conversations", "prompt", "instruction"}, has);
        return holdsTexts ? FileKind::DataSet : FileKind::Shapes;
    }
    const auto has = [&](const char* key) { return findMember(document, key) != nullptr; };
    if (has("tool"))
        return has("status") ? FileKind::Report : FileKind::Job;
    if ((has("inputs") && (has("size_dict") || has("tree"))) || has("einsum") || has("ixs") ||
        has("format_string") || has("equation") || has("eq"))
        return has("path") || has("ssa_path") || has("tree") ? FileKind::Tree : FileKind::Network;
    if (has("shapes"))
        return FileKind::Shapes;
    if (has("weight_map"))
        return FileKind::Checkpoint;
    // Axolotl's configs have a model_type too, and a model's config may name its base.
    const auto hasAny = [&](std::initializer_list<const char*> keys) {
        return std::ranges::any_of(keys, has);
    };
    if (hasAny({"base_model", "model_name_or_path", "micro_batch_size", "per_device_train_batch_size"}) &&
        !hasAny({"architectures", "transformers_version", "vocab_size", "hidden_size", "d_model", "n_embd",
                 "peft_type"}))
        return FileKind::TrainingConfig;
    if (has("model_type") || has("architectures") || has("hidden_size") || has("d_model") || has("n_embd"))
        return FileKind::Config;
    return FileKind::Unknown;
}

FileKind kindOfText(const InputFile& file)
{
    const std::string head = decodeText(file.read(32 * sniffedBytes));
    const std::string extension = lowerCase(file.path().extension().string());
    if (extension == ".jsonl" || extension == ".ndjson" || holdsJsonLines(head) ||
        ((extension == ".csv" || extension == ".tsv") && holdsProse(head)))
        return FileKind::DataSet;
    if (mentions(head, "def build(") || extension == ".py")
        return FileKind::Script;
    if (const std::string_view start = trimmed(head);
        extension == ".qasm" || start.starts_with("OPENQASM") ||
        (start.starts_with('/') && mentions(start, "\nOPENQASM")))
        return FileKind::Network;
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
    if (head.empty() || trimmed(head).starts_with('{'))
        return FileKind::Unknown;
    return looksLikeTableOfNumbers(head) ? FileKind::Shapes : FileKind::Text;
}

FileKind kindOfFile(const InputFile& file)
{
    const std::string head = file.read(sniffedBytes);
    const std::string extension = lowerCase(file.path().extension().string());
    const FileFormat format = sniffFormat(head);
    if (head.starts_with("PAR1\x15"))
        return FileKind::DataSet;
    if (format == FileFormat::Pdf)
        return FileKind::Pdf;
    if (isMemorySnapshot(head))
        return FileKind::Snapshot;
    if (format == FileFormat::Pickle &&
        (startsWithEquation(head) || mentions(file.read(largestParsedDocument), "cotengra")))
        return FileKind::Tree;
    const bool isNamedAsModel =
        extension != ".bin" && (isNamedAsWeights(file.path()) || extension == ".onnx");
    // Traces of embedding requests are published as .pt.gz.
    const bool isPackedTensors = extension == ".gz" && isNamedAsWeights(file.path().stem());
    if (isCheckpointFormat(format) || isNamedAsModel || isPackedTensors ||
        startsWithAny(head, {"GGUF", "version https://git-lfs"}))
        return FileKind::Checkpoint;
    if (format == FileFormat::Text)
        return kindOfText(file);
    // Raw token ids have no header, and can start like a pickle.
    if (extension == ".bin" || extension == ".npy" || mentions(extension, "tok") ||
        mentions(extension, "16") || mentions(extension, "32"))
        return FileKind::Tokens;
    return format == FileFormat::Pickle ? FileKind::Checkpoint : FileKind::Unknown;
}

} // namespace

FileFormat sniffFormat(std::string_view content)
{
    content = content.substr(0, sniffedBytes);
    // Safetensors starts with the header's length, whose bytes can look like any other format.
    if (content.size() > 8 && content.substr(4, 5) == "\0\0\0\0{"sv)
        return FileFormat::Safetensors;
    if (startsWithAny(content, {"PK\3\4", "PK\5\6"}))
        return FileFormat::Zip;
    // The magic number of torch.save, as binary and text pickles spell it.
    if (mentions(content.substr(0, 32), "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") ||
        mentions(content.substr(0, 32), "L119547037146038801333356L"))
        return FileFormat::TorchLegacy;
    if (content.starts_with("\x93NUMPY"))
        return FileFormat::NumPy;
    if (content.starts_with("%PDF-"))
        return FileFormat::Pdf;
    if (content.size() > 2 && content[0] == '\x80' && content[1] >= 2 && content[1] <= 5)
        return FileFormat::Pickle;
    if (hasUtf16Mark(content) ||
        std::ranges::none_of(content, [](unsigned char byte) { return byte < '\t'; }))
        return FileFormat::Text;
    // A safetensors file with a damaged length, which its reader reports.
    return content.size() > 8 && content.substr(8, 2) == "{\"" ? FileFormat::Safetensors : FileFormat::Binary;
}

bool isCheckpointFormat(FileFormat format)
{
    return format == FileFormat::Safetensors || format == FileFormat::Zip ||
           format == FileFormat::TorchLegacy;
}

bool isGguf(std::string_view content)
{
    // Check the version byte, so that a text file that starts with "GGUF" does not match.
    return content.starts_with("GGUF") && content.size() > 4 && static_cast<unsigned char>(content[4]) < '\t';
}

bool isMemorySnapshot(std::string_view content)
{
    const std::string_view head = content.substr(0, sniffedBytes);
    // Protocols 0 and 1 have no header.
    if (sniffFormat(head) != FileFormat::Pickle && !startsWithAny(head, {"(dp", "(lp", "}q", "]q"}))
        return false;
    return mentions(head, "device_traces") || mentions(head, "PYTORCH_CUDA_ALLOC_CONF") ||
           (mentions(head, "segment") && (mentions(head, "total_size") || mentions(head, "requested_size")));
}

std::optional<std::string> describeWrongFile(std::string_view content)
{
    if (content.empty())
        return "is empty, as after a failed download or save. Get the file again.";
    for (const Signature& signature : signatures) {
        if (content.size() > signature.offset &&
            content.substr(signature.offset).starts_with(signature.magic))
            return fmt::format("is {}. {}", signature.what, signature.remedy);
    }
    if (isGguf(content))
        return fmt::format("is a GGUF model, as llama.cpp uses. {}", useOriginal);
    if (isMemorySnapshot(content))
        return "is a snapshot of PyTorch's GPU memory. Open it with `tensorbench memory`.";
    if (looksLikeOnnx(content))
        return fmt::format("is an ONNX model. {}", useOriginal);

    constexpr std::string_view downloadAgain = "The download failed or needed a login: get the file again.";
    std::string start = lowerCase(content.substr(0, sniffedBytes));
    start.erase(0, start.find_first_not_of("\xef\xbb\xbf \t\r\n"));
    if (startsWithAny(start, {"<!doctype html", "<html", "<head>", "<body"}) ||
        (startsWithAny(start, {"<!--", "<?xml"}) &&
         (mentions(start, "<html") || mentions(start, "<!doctype html"))))
        return fmt::format("is an HTML page, not the file itself. {}", downloadAgain);
    // A list of shapes may start with 404 as well.
    const bool is404 = start.starts_with("404") &&
                       (trimmed(start) == "404" || mentions(start, "not found") || mentions(start, "error"));
    if (content.size() < sniffedBytes &&
        (is404 ||
         startsWithAny(start, {"<?xml", "<error>", "{\"error\"", "entry not found", "repository not found",
                               "invalid username or password", "access to model"})))
        return fmt::format("is a server's error message, not the file itself. {}", downloadAgain);
    return std::nullopt;
}

std::string fileKindName(FileKind kind)
{
    constexpr std::array names{"unknown", "checkpoint", "config",  "training_config", "tree",   "network",
                               "shapes",  "tokens",     "text",    "dataset",         "script", "report",
                               "job",     "pdf",        "snapshot"};
    return names.at(static_cast<std::size_t>(kind));
}

FileKind identifyFile(const std::filesystem::path& path)
{
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored))
        return FileKind::Checkpoint;
    try {
        return kindOfFile(InputFile(path));
    } catch (const std::exception&) {
        return FileKind::Unknown;
    }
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
