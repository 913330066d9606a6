// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/python/description.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/model/config_reader.h"
#include "core/model/python/interpreter.h"
#include "core/model/python/transformers_config.h"

namespace tensorbench::models {
namespace {

Traits traitsOfLaunch(const PythonLaunch& launch)
{
    Traits traits{
        .engine = Engine::Python, .isScript = launch.script.has_value(), .interpreter = launch.interpreter};
    for (const auto& [name, library] :
         installedLibraries(launch.interpreter, {"python", "torch", launch.library, "peft"}))
        traits.versions[name] = library.version;
    return traits;
}

Json libraryConfig(const ModelSource& source, const ModelOptions& options, PythonProcess& process)
{
    Json named = source.document;
    named["model_type"] = ConfigReader(source.document, source.name).text("model_type", "");
    Json config{{"model", named}, {"code", options.trustRemoteCode ? Json(source.folder.string()) : Json()}};
    if (const auto& adapter = source.adapter)
        config["adapter"] = {{"folder", adapter->folder.string()}, {"config", adapter->config}};
    config["task"] = options.libraryTask;
    config["image_size"] = options.imageSize ? Json(*options.imageSize) : Json();
    if (libraryOf(source) == "transformers")
        config["model"] = transformersConfig(source, process.call("source.defaults", {{"config", config}}));
    return config;
}

} // namespace

std::string libraryOf(const ModelSource& source)
{
    return memberOf(source.document, "model_type") == "timm" ? "timm" : "transformers";
}

std::string interpreterFor(const ModelSource& source, const ModelOptions& options)
{
    auto libraries = options.script ? std::vector<std::string>{"torch"}
                                    : std::vector<std::string>{"torch", libraryOf(source)};
    if (source.adapter)
        libraries.emplace_back("peft");
    const Releases releases =
        options.use == Use::Sizing && !options.script ? Releases::ForSizing : Releases::Usual;
    if (!options.context.python)
        return findInterpreter(libraries, std::nullopt, releases);
    std::string interpreter = namedInterpreter(*options.context.python);
    if (const auto reason = whyUnfit(interpreter, libraries, releases))
        badInput(
            "{}: this is not a Python with PyTorch and all else that is needed. {} Or leave out --python.",
            *options.context.python, *reason);
    return interpreter;
}

PythonLaunch launchFor(const ModelSource& source, const ModelOptions& options)
{
    if (std::error_code error; options.script && !std::filesystem::is_regular_file(*options.script, error))
        badInput("{}: {}. Give --script a Python file that defines build(config).", options.script->string(),
                 std::filesystem::is_directory(*options.script, error) ? "this is a folder" : "no such file");
    const std::string threads = std::to_string(options.threads);
    PythonLaunch launch{interpreterFor(source, options),
                        options.script ? options.script->string() : source.name,
                        options.context,
                        options.script,
                        {{"OMP_NUM_THREADS", threads}, {"MKL_NUM_THREADS", threads}},
                        libraryOf(source)};
    // A compiled graph hides its layers from hooks, and would be compiled again for each shape.
    if (options.use != Use::Sizing)
        launch.environment["TORCHDYNAMO_DISABLE"] = "1";
    // Otherwise some models of transformers download kernels from the Hub and run them.
    if (!options.script && !options.trustRemoteCode)
        launch.environment["USE_HUB_KERNELS"] = "NO";
    // A user's code may change between two runs.
    launch.staysWarm = options.use == Use::Sizing && !options.script && !options.trustRemoteCode;
    return launch;
}

PythonDescription describeScript(const ModelSource& source, const ModelOptions& options,
                                 const PythonLaunch& launch)
{
    PythonDescription script{traitsOfLaunch(launch), source.completedDocument()};
    script.config.emplace("seq", options.seq);
    for (const char* key : {"n_positions", "max_position_embeddings"}) {
        if (const Json value = script.config.value(key, Json()); value.is_number_integer())
            script.traits.positions = value;
    }
    return script;
}

PythonDescription describeLibraryModel(const ModelSource& source, const ModelOptions& options,
                                       const PythonLaunch& launch, PythonProcess& process)
{
    Traits traits = traitsOfLaunch(launch);
    Json config = libraryConfig(source, options, process);
    Json overridden = Json::array();
    for (const Json& change : source.changes)
        overridden.push_back(split(change.at("path").get<std::string>().substr(1), "/"));
    const auto describe = [&] {
        return process.call("source.describe", {{"config", config}, {"overridden", overridden}});
    };
    Json reply = describe();
    if (options.shallow) {
        config["seq"] = options.seq;
        config["vocab_size"] = reply.value("vocabulary", 0);
        const Json smaller = process.call("model.shrink", {{"config", config}});
        config = smaller.at("config");
        traits.shallowCopy = ShallowCopy{reply.at("parameter_count"), smaller.at("changes")};
        reply = describe();
    }
    if (const std::string task = reply.at("task"); options.task == Task::Language && task != "causal-lm")
        badInput("{}: {} is not a causal language model, but is made for the task {}.", source.name,
                 reply.at("class").get<std::string>(), task);
    traits.ignoredKernels = reply.value("ignored_kernels", std::vector<std::string>());
    traits.libraryClass = reply.at("class");
    traits.parameterCount = reply.at("parameter_count");
    traits.positions = reply.value("positions", std::int64_t{0});
    traits.hasLearnedPositions = reply.value("learned_positions", false);
    traits.vocabulary = reply.value("vocabulary", std::int64_t{0});
    config["vocab_size"] = traits.vocabulary;
    config["seq"] = options.seq;
    requirePositions(source.name, traits, options);
    return {std::move(traits), std::move(config), std::move(reply)};
}

} // namespace tensorbench::models
