// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/training/fbgemm_trainer.h"

#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/embedding/names.h"
#include "core/embedding/rivals/external.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

namespace tensorbench::embedding {
namespace {

constexpr std::string_view fbgemmReplyMark = "tensorbench-reply ";
constexpr std::int64_t tablePieceBytes = 8 << 20;

Descriptor memoryFile()
{
    Descriptor file(::memfd_create("tensorbench-training", MFD_CLOEXEC));
    if (!file)
        runFailed("Cannot share memory with Python: {}.", std::strerror(errno));
    return file;
}

ChildProcess::Options fbgemmLaunch(const std::string& python, PageSize pageSize, bool pinsThreads,
                                   const Descriptor& exchange)
{
    return {.command = {python, "-B", (pythonPackagesFolder() / "run_fbgemm_training.py").string(),
                        fmt::format("/proc/{}/fd/{}", ::getpid(), exchange.get())},
            .environment = {
                {globalSymbolsVariable, "1"},
                {"THP_MEM_ALLOC_ENABLE", pageSize == PageSize::Huge ? "1" : "0"},
                {"OMP_PROC_BIND", pinsThreads ? "close" : "false"},
                {"OMP_PLACES", "cores"},
                // The operator allocates in every step. With these, malloc reuses memory without page faults.
                {"MALLOC_MMAP_THRESHOLD_", std::to_string(32 << 20)},
                {"MALLOC_TRIM_THRESHOLD_", std::to_string(1 << 30)}}};
}

} // namespace

FbgemmHandicap fbgemmHandicap(WeightType precision, [[maybe_unused]] Optimizer optimizer)
{
    if (precision == WeightType::Fp16)
        return FbgemmHandicap::ScalarHalves;
#ifdef __x86_64__
    if (optimizer == Optimizer::RowwiseAdagrad && __builtin_cpu_is("znver2"))
        return FbgemmHandicap::MixedEncodings;
#endif
    return FbgemmHandicap::None;
}

FbgemmTrainer::FbgemmTrainer(const std::string& python, PageSize pageSize, bool pinsThreads,
                             Heartbeat heartbeat)
    : m_python(python),
      m_heartbeat(std::move(heartbeat)),
      m_exchange(memoryFile()),
      m_process(fbgemmLaunch(python, pageSize, pinsThreads, m_exchange))
{
}

FbgemmTrainer::Library FbgemmTrainer::library()
{
    const Json reply = call("library");
    return {reply.at("version").get<std::string>(), reply.at("instruction_set").get<std::string>()};
}

void FbgemmTrainer::adopt(const TrainingProblem& problem)
{
    const Layout& layout = problem.lookup.layout();
    Json shapes = Json::array();
    for (const Table& table : layout.tables)
        shapes.push_back({table.rows, table.dim});
    call("create", {{"shapes", shapes},
                    {"precision", nameOf(layout.format.type)},
                    {"pooling", nameOf(problem.lookup.pooling)},
                    {"optimizer", nameOf(problem.optimizer)},
                    {"learning_rate", learningRate},
                    {"epsilon", adagradEpsilon}});

    // The operator's tables follow each other without padding.
    std::int64_t start = 0;
    for (const Table& table : layout.tables) {
        for (std::int64_t done = 0; done < table.bytes(); done += tablePieceBytes) {
            const std::int64_t count = std::min(tablePieceBytes, table.bytes() - done);
            writeArray(std::as_bytes(std::span(problem.lookup.tables.row(table, 0) + done, count)));
            call("fill", {{"start", start}, {"count", count}});
            start += count;
        }
    }
}

int FbgemmTrainer::chooseThreads(int threads, const Batch& batch)
{
    return call("choose_threads", {{"threads", threads}, {"batch", writeBatch(batch)}}).get<int>();
}

double FbgemmTrainer::dispatchSeconds()
{
    return call("dispatch_seconds").get<double>();
}

std::vector<float> FbgemmTrainer::lookUp(const Batch& batch)
{
    return readFloats(call("look_up", {{"batch", writeBatch(batch)}}).get<std::size_t>());
}

std::vector<StepSeconds> FbgemmTrainer::train(std::span<const Batch> batches, std::vector<float> gradient)
{
    writeArray(std::as_bytes(std::span(gradient)));
    Json lengths = Json::array();
    for (const Batch& batch : batches)
        lengths.push_back(writeBatch(batch));
    std::vector<StepSeconds> steps;
    for (const Json& step : call("train", {{"gradient_values", gradient.size()}, {"batches", lengths}}))
        steps.push_back({step.at(0).get<double>(), step.at(1).get<double>()});
    return steps;
}

RowValues FbgemmTrainer::read(const RowLists& rows)
{
    Json counts = Json::array();
    for (const std::vector<std::int32_t>& list : rows) {
        writeArray(std::as_bytes(std::span(list)));
        counts.push_back(list.size());
    }
    const Json reply = call("read", {{"counts", counts}});
    const auto valueCount = reply.at("values").get<std::size_t>();
    RowValues read{.values = readFloats(valueCount + reply.at("states").get<std::size_t>())};
    read.states.assign(read.values.begin() + static_cast<std::ptrdiff_t>(valueCount), read.values.end());
    read.values.resize(valueCount);
    return read;
}

Json FbgemmTrainer::call(const std::string& method, const Json& arguments)
{
    m_written = 0;
    m_process.send(Json{{"method", method}, {"arguments", arguments}}.dump() + "\n");
    std::string lastLine;
    while (!m_process.outputEnded()) {
        m_heartbeat();
        const auto line = m_process.readLine(std::chrono::milliseconds(100));
        if (line && line->text.starts_with(fbgemmReplyMark))
            return Json::parse(line->text.substr(fbgemmReplyMark.size()));
        if (line && !trimmed(line->text).empty())
            lastLine = line->text;
    }
    runFailed(
        "FBGEMM's operator ended with {} under {}. Its last line was \"{}\". The release of fbgemm_gpu must "
        "match that of PyTorch; name another interpreter in --python.",
        m_process.wait().describe(), m_python, lastLine);
}

void FbgemmTrainer::writeArray(std::span<const std::byte> bytes)
{
    while (!bytes.empty()) {
        const ssize_t count =
            ::pwrite(m_exchange.get(), bytes.data(), bytes.size(), static_cast<off_t>(m_written));
        if (count <= 0)
            runFailed("Cannot pass an array to Python: {}.", std::strerror(errno));
        m_written += count;
        bytes = bytes.subspan(count);
    }
}

Json FbgemmTrainer::writeBatch(const Batch& batch)
{
    writeArray(std::as_bytes(std::span(batch.indices)));
    writeArray(std::as_bytes(std::span(batch.offsets)));
    writeArray(std::as_bytes(std::span(batch.weights)));
    return {batch.indices.size(), batch.offsets.size(), batch.weights.size()};
}

std::vector<float> FbgemmTrainer::readFloats(std::size_t count) const
{
    std::vector<float> values(count);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(values));
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t read =
            ::pread(m_exchange.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(done));
        if (read <= 0)
            runFailed("An array from FBGEMM's operator is cut short.");
        done += read;
    }
    return values;
}

} // namespace tensorbench::embedding
