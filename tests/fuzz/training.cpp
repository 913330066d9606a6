// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/formats/checkpoints/file_readers.h"
#include "core/inspection/adapter.h"
#include "core/inspection/inventory.h"
#include "core/inspection/trainer_state.h"

using namespace tensorbench;

namespace {

/// The index of the distributed checkpoint whose data files the tests keep.
void readIndex(std::string_view input)
{
    const Checkpoint checkpoint =
        readDistributedIndex({nullptr, std::as_bytes(std::span(input))}, DISTRIBUTED_FOLDER, "input");
    inspection::takeInventory(checkpoint);
    inspection::listOptimizerSlots(checkpoint);
    for (const TensorView& tensor : checkpoint.tensors) {
        std::vector<double> values(std::min<std::int64_t>(tensor.elementCount(), 64));
        tensor.readDoubles(tensor.elementCount() - std::ssize(values), values);
    }
}

void readDocuments(std::string_view input)
{
    const Json document = parseDocument(input, "input");
    const Storage ones = Storage::ofBytes("\1\1\1\1");
    Checkpoint factors;
    for (const char* path : {"layers.0.q_proj.lora_A.weight", "layers.0.q_proj.lora_B.weight"})
        factors.tensors.push_back(
            {.path = path, .dtype = DType::Int8, .shape = {2, 2}, .strides = {2, 1}, .storage = ones});
    for (const inspection::LoraUpdate& update : inspection::describeAdapter(factors, document).updates)
        inspection::updateNorm(update, [](std::int64_t) {});
    inspection::parseTrainerState(document, "input");
}

} // namespace

/// A distributed checkpoint's index, or else an adapter_config.json and a trainer_state.json.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    const std::string_view input(data, size);
    try {
        input.starts_with('\x80') ? readIndex(input) : readDocuments(input);
    } catch (const BadInput&) {
        return 0;
    }
    return 0;
}
