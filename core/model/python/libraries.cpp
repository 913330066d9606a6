// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/libraries.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/input_file.h"
#include "core/base/json_text.h"
#include "core/model/python/exchange_file.h"
#include "core/model/python/interpreter.h"
#include "core/model/python/python_process.h"

#include <csignal>

namespace tensorbench::models {

std::filesystem::path fetchFromHub(const std::string& name, const HubRequest& request,
                                   const RunContext& context)
{
    const Json arguments{{"name", name},
                         {"weights", request.weights},
                         {"extras", request.extras},
                         {"code", request.code},
                         {"revision", request.revision}};
    // A window asks for the same config in every preview, and asking the Hub takes a second.
    constexpr double secondsKept = 600;
    static std::map<std::string, std::pair<std::filesystem::path, Stopwatch>> recent;
    const std::string key = jsonText(arguments);
    if (const auto found = recent.find(key); found != recent.end() && !request.weights &&
                                             found->second.second.seconds() < secondsKept &&
                                             std::filesystem::exists(found->second.first))
        return found->second.first;
    PythonProcess python({findInterpreter({"huggingface_hub"}, context.python), name, context});
    const std::filesystem::path folder = python.call("hub.fetch", arguments).get<std::string>();
    recent[key] = {folder, Stopwatch()};
    return folder;
}

std::filesystem::path tokenizerFile(const std::filesystem::path& tokenizer)
{
    std::error_code ignored;
    return std::filesystem::is_directory(tokenizer, ignored)
               ? findFileIn(tokenizer, "tokenizer.json").value_or(tokenizer / "tokenizer.json")
               : tokenizer;
}

std::vector<std::vector<std::string>> decodePieces(const std::filesystem::path& tokenizer,
                                                   const std::vector<std::vector<std::int64_t>>& texts,
                                                   const RunContext& context)
{
    PythonProcess python({findInterpreter({"tokenizers"}, context.python), tokenizer.string(), context});
    return python.call("text.pieces",
                       {{"definition", readDocumentText(tokenizer, DocumentSize::Large)}, {"texts", texts}});
}

TensorView encodeText(const std::filesystem::path& tokenizer, std::string_view text,
                      const RunContext& context, std::optional<std::int64_t> enough)
{
    const std::filesystem::path file = tokenizerFile(tokenizer);
    const std::string definition = readDocumentText(file, DocumentSize::Large);
    ExchangeFile exchange;
    exchange.write({.path = "the text",
                    .dtype = DType::UInt8,
                    .shape = {std::ssize(text)},
                    .strides = {1},
                    .storage = {nullptr, std::as_bytes(std::span(text))}});
    PythonProcess python({findInterpreter({"tokenizers"}, context.python), file.string(), context});
    try {
        const std::int64_t count = python.call("text.encode", {{"definition", definition},
                                                               {"exchange", exchange.path()},
                                                               {"enough", enough ? Json(*enough) : Json()}});
        std::string ids(static_cast<std::size_t>(count) * sizeof(std::uint32_t), '\0');
        exchange.read(std::as_writable_bytes(std::span(ids)));
        return {.dtype = DType::UInt32,
                .shape = {count},
                .strides = {1},
                .storage = Storage::ofBytes(std::move(ids))};
    } catch (const PythonDied& death) {
        // These are how text.py's limits on time and memory end it.
        if (death.status().signal != SIGXCPU && death.status().signal != SIGABRT)
            throw;
        badInput("{} is too costly on this text: it passed the limit on {}. Give a token file.",
                 file.string(), death.status().signal == SIGXCPU ? "time" : "memory");
    }
}

} // namespace tensorbench::models
