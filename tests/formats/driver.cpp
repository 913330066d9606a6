// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/mapped_file.h"
#include "core/formats/checkpoints/checkpoint.h"
#include "core/formats/checkpoints/checkpoint_writer.h"
#include "core/formats/data/recorded_requests.h"
#include "core/formats/data/token_data.h"
#include "core/formats/pickle/pickle.h"
#include "core/model/python/libraries.h"

#include <iostream>

namespace {

using namespace tensorbench;
using Arguments = std::vector<std::string>;

Json describe(pickle::Value value, int depth);

Json describeAll(std::span<const pickle::Value> values, int depth)
{
    Json list = Json::array();
    for (const pickle::Value value : values)
        list.push_back(describe(value, depth + 1));
    return list;
}

Json describe(pickle::Value value, int depth)
{
    using pickle::Kind;
    if (depth > 6)
        return "deep";
    Json entries = Json::array();
    for (const auto& [key, member] : value.entries())
        entries.push_back(describeAll(std::array{key, member}, depth));
    switch (value.kind()) {
    case Kind::None:
        return nullptr;
    case Kind::Bool:
        return value.integer() == 1;
    case Kind::Integer:
        return {{"int", value.integerText()}};
    case Kind::Float:
        return *value.number();
    case Kind::String:
        return value.text();
    case Kind::Bytes:
        return {{"bytes", std::vector<unsigned char>(value.text().begin(), value.text().end())}};
    case Kind::Dict:
        return {{"dict", entries}};
    case Kind::Global:
        return {{"global", value.name()}};
    case Kind::Object:
        return {{"object", value.name()},
                {"arguments", describeAll(value.arguments(), depth)},
                {"state", describe(value.state(), depth + 1)}};
    default:
        return {{value.is(Kind::Tuple) ? "tuple"
                 : value.is(Kind::Set) ? "set"
                                       : "list",
                 describeAll(value.items(), depth)}};
    }
}

/// FILE
Json readPickle(const Arguments& arguments)
{
    const MappedFile file(arguments.at(0));
    return describe(pickle::Document(file.text(), arguments[0]).root(), 0);
}

/// FILE VOCABULARY FORMAT WINDOW [TOKENIZER]
Json readData(const Arguments& arguments)
{
    DataRequest request{.path = arguments.at(0),
                        .vocabularySize = std::stoll(arguments.at(1)),
                        .format = dataFormatFromName(arguments.at(2)),
                        .minimumTokens = std::stoll(arguments.at(3))};
    if (arguments.size() > 4)
        request.encode = [&](std::string_view text) { return models::encodeText(arguments[4], text, {}); };
    const TokenData data(request);
    std::vector<std::int64_t> ids(std::min<std::int64_t>(data.size(), 1'000'000));
    data.read(0, ids);
    return {{"description", data.description()}, {"ids", ids}};
}

/// INPUT OUTPUT [SHARD_BYTES]: as a torch file, or as a folder of shards.
Json rewrite(const Arguments& arguments)
{
    const Checkpoint checkpoint = openCheckpoint(arguments.at(0));
    const std::vector<TensorView> weights = checkpoint.weights();
    const std::vector<std::size_t> ties = findTies(weights);
    std::vector<TensorToWrite> tensors;
    for (std::size_t i = 0; i < weights.size(); ++i)
        tensors.emplace_back(copyOf(weights[i], weights[i].path)).tiedTo =
            ties[i] == i ? "" : weights[ties[i]].path;
    if (arguments.size() > 2)
        writeSafetensorsFolder(arguments[1], tensors, std::stoull(arguments[2]));
    else
        writeTorchFile(arguments.at(1), tensors, checkpoint.weightsRoot, checkpoint.metadata);
    return {};
}

/// INPUT OUTPUT.pt: each tensor through float, into the type that its name starts with.
Json convert(const Arguments& arguments)
{
    std::vector<TensorToWrite> tensors;
    for (const TensorView& tensor : openCheckpoint(arguments.at(0)).tensors) {
        const DType dtype = dtypeFromName(tensor.path.substr(0, tensor.path.find(' '))).value();
        tensors.push_back({tensor.path, dtype, tensor.shape,
                           [=](const ByteSink& sink) { writeFloats(sink, dtype, tensor.floats()); }});
    }
    writeTorchFile(arguments.at(1), tensors, "", {});
    return {};
}

/// FILE
Json sniffRequests(const Arguments& arguments)
{
    return looksLikeRequests(arguments.at(0));
}

} // namespace

int main(int count, char** words)
try {
    const std::map<std::string, Json (*)(const Arguments&)> commands{{"pickle", readPickle},
                                                                     {"data", readData},
                                                                     {"rewrite", rewrite},
                                                                     {"convert", convert},
                                                                     {"requests", sniffRequests}};
    const Arguments all(words, words + count);
    std::cout << commands.at(all.at(1))({all.begin() + 2, all.end()})
                     .dump(-1, ' ', false, Json::error_handler_t::replace);
} catch (const BadInput& error) {
    std::cerr << error.what();
    return 2;
} catch (const std::exception& error) {
    std::cerr << error.what();
    return 3;
}
