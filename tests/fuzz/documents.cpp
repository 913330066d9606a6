// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/documents.h"
#include "core/base/input_file.h"
#include "core/embedding/tables/shapes.h"
#include "core/job/parameters.h"
#include "core/model/model_config.h"
#include "core/model/parameter_specs.h"

using namespace tensorbench;

namespace {

template <typename Read>
void readOrRefuse(Read read)
{
    try {
        read();
    } catch (const BadInput&) {
        return;
    }
}

void readAsEveryParameter(const Json& value)
{
    using enum ParameterType;
    for (const ParameterType type : {Flag, Integer, Number, Size, Text, Choice, Path}) {
        for (const bool isList : {false, true}) {
            const Parameter parameter{.name = "a", .type = type, .choices = {"on", "fp16"}, .isList = isList};
            readOrRefuse([&] { parameterText(parameter, resolveValue(parameter, value)); });
        }
    }
}

} // namespace

/// What people type, read as shapes, as a model's config, and as a job's parameters.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size)
{
    std::string text;
    readOrRefuse([&] { text = decodeText({data, size}); });
    readOrRefuse([&] { embedding::parseShapes(text, "input"); });
    readOrRefuse([&] {
        const Json document = parseDocument(text, "input");
        if (const Json* parameters = findMember(document, "parameters"))
            std::for_each(parameters->begin(), parameters->end(), readAsEveryParameter);
        parameterCount(parseModelConfig(document, "input", {.wholeFile = true}));
        withStandardSpelling(document);
    });
    return 0;
}
