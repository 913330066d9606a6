// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/atomic_output.h"
#include "core/base/documents.h"
#include "core/base/file_kind.h"
#include "core/base/input_file.h"
#include "core/base/json_text.h"
#include "core/base/temporary_folder.h"
#include "core/base/units.h"
#include "core/job/parameters.h"

#include <gtest/gtest.h>

namespace tensorbench {
namespace {

using namespace std::string_literals;

TEST(Units, AreScaledForReading)
{
    EXPECT_EQ(formatBytes(24.0 * (1 << 30)), "24 GiB");
    EXPECT_EQ(formatBytes(1023), "0.999 KiB");
    EXPECT_EQ(formatCount(1'234'000'000), "1.23 G");
    EXPECT_EQ(formatSeconds(41.26e-6), "41.3 µs");
    EXPECT_EQ(formatSeconds(125), "2 min 5 s");
    EXPECT_EQ(formatQuantity(50257, "tokens"), "50257 tokens");
}

TEST(Overrides, SetDottedKeysToTypedValues)
{
    Json config{{"data", {{"width", 1}}}};
    applyOverrides(
        config, {"data.height=256", "rate=3e-4", "amp=True", "betas=[0.9, 0.95]", "root=/a: b#c", "id='7'"});
    EXPECT_EQ(config, Json::parse(R"({"data": {"width": 1, "height": 256}, "rate": 0.0003, "amp": true,
                                      "betas": [0.9, 0.95], "root": "/a: b#c", "id": "7"})"));
    applyOverrides(config, {"id=1.10", "run=007", "clip=[x, -Infinity]"});
    EXPECT_EQ(jsonText({config["id"], config["run"], config["clip"]}), R"(["1.10","007",["x",-Infinity]])");
    EXPECT_THROW(applyOverrides(config, {"rate.inner=1"}), BadInput);
    EXPECT_THROW(applyOverrides(config, {"rate"}), BadInput);
}

TEST(Parameters, SurviveBeingShownInAForm)
{
    const Parameter words{.name = "override", .isList = true};
    for (const Json& value : {Json{"a=1", "b=[1, 2]"}, Json{"root=/my data", "it's"}})
        EXPECT_EQ(resolveValue(words, parameterText(words, value)), value);
    const Parameter size{.name = "limit", .type = ParameterType::Size};
    for (const std::int64_t bytes : {0L, 999L, 24'000'000'000L, 24L << 30, (24L << 30) + 1})
        EXPECT_EQ(resolveValue(size, parameterText(size, bytes)), bytes);
}

TEST(AtomicFile, LeavesTheEarlierFileUntilCommitted)
{
    const TemporaryFolder folder;
    const auto path = folder.path() / "result";
    writeFileAtomically(path, "earlier");
    AtomicFile(path).write("abandoned");
    EXPECT_EQ(readTextFile(path), "earlier");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(FileKinds, AreRecognisedWhateverTheName)
{
    const std::vector<std::pair<std::string, FileKind>> samples{
        {"\x02\0\0\0\0\0\0\0{}"s, FileKind::Checkpoint},
        {"PK\3\4rest", FileKind::Checkpoint},
        {"\x80\x04 cotengra.core.", FileKind::Tree},
        {"\x80\x04} segments total_size cotengra", FileKind::Snapshot},
        {"(dp0\nVdevice_traces\n", FileKind::Snapshot},
        {"\xEF\xBB\xBF[[100, 16],\r\n[5, 8],]", FileKind::Shapes},
        {R"([{"rows": 100, "dim": 16}])", FileKind::Shapes},
        {"rows;dim\n100;16\n", FileKind::Shapes},
        {R"({"model_type": "llama"})", FileKind::Config},
        {R"({"model_type": "llama", "base_model": "a/b", "hidden_size": 8})", FileKind::Config},
        {"base_model: a/b\nmodel_type: LlamaForCausalLM\n", FileKind::TrainingConfig},
        {"model_name_or_path: a/b\n", FileKind::TrainingConfig},
        {R"({"inputs": [], "size_dict": {}})", FileKind::Network},
        {"// From Cirq\nOPENQASM 2.0;\n", FileKind::Network},
        {R"({"ixs": [[1]], "iy": [], "sizes": {}})", FileKind::Network},
        {"\x80\x04(\x8c\x09"
         "ab,bc->ac\x94]",
         FileKind::Tree},
        {R"({"format": 1, "tool": "tree", "status": "ok"})", FileKind::Report},
        {"tool: tree\nparameters: {}\n", FileKind::Job},
        {"import torch\ndef build(config): ...\n", FileKind::Script},
        {"It was a bright, cold day.\n", FileKind::Text},
        {"PAR1\x15\x04", FileKind::DataSet},
        {R"([{"text": "A cat."}])", FileKind::DataSet},
        {"{\"text\": \"def build(\"}\n{\"text\": \"A cat.\"}\n", FileKind::DataSet},
        {"%PDF-1.4\n", FileKind::Pdf},
        {"\1\2\3\4", FileKind::Unknown}};
    const TemporaryFolder folder;
    for (const auto& [content, kind] : samples) {
        writeFileAtomically(folder.path() / "sample", content);
        EXPECT_EQ(fileKindName(identifyFile(folder.path() / "sample")), fileKindName(kind)) << content;
    }
}

} // namespace
} // namespace tensorbench
