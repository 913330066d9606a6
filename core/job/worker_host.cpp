// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/job/worker_host.h"

#include "core/base/atomic_output.h"
#include "core/base/child_process.h"
#include "core/base/descriptor.h"
#include "core/base/errors.h"
#include "core/base/installation.h"
#include "core/base/machine.h"
#include "core/base/stop_signals.h"
#include "core/base/temporary_folder.h"
#include "core/job/attachments.h"
#include "core/job/catalog.h"
#include "core/job/dependencies.h"
#include "core/job/loaded_module.h"
#include "core/job/outputs.h"
#include "core/job/parameters.h"
#include "core/job/protocol.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/utsname.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <thread>

namespace tensorbench {
namespace {

/// Takes a standard stream for the protocol alone, and gives its old number to `replacement`.
Descriptor takeOver(int stream, int replacement)
{
    Descriptor own(::fcntl(stream, F_DUPFD_CLOEXEC, 3));
    ::dup2(replacement, stream);
    return own;
}

class WorkerHost {
public:
    WorkerHost()
        : m_input(takeOver(STDIN_FILENO, Descriptor(::open("/dev/null", O_RDONLY)).get())),
          m_output(takeOver(STDOUT_FILENO, STDERR_FILENO))
    {
    }

    /// Tools run on the main thread, for its large stack. Another thread listens meanwhile.
    [[noreturn]] void serve()
    {
        // The leading line end closes a banner that has none.
        write("\n" +
              protocol::line(
                  {{"event", "hello"}, {"protocol", protocol::version}, {"version", programVersion()}}));
        std::thread([this] { listen(); }).detach();
        while (true) {
            std::unique_lock lock(m_stateMutex);
            m_stateChanged.wait(lock, [this] { return !m_job.is_null(); });
            const Json job = std::exchange(m_job, nullptr);
            lock.unlock();
            runJob(job);
            lock.lock();
            m_received.reset();
            m_outputs.clear();
            lock.unlock();
            static_cast<void>(std::fflush(nullptr));
            write(std::exchange(m_lastEvent, {}));
            lock.lock();
            ++m_jobsFinished;
            m_stateChanged.notify_all();
        }
    }

private:
    void write(std::string_view text)
    {
        const std::scoped_lock lock(m_outputMutex);
        while (!text.empty()) {
            const auto written = ::write(m_output.get(), text.data(), text.size());
            if (written < 0 && errno != EINTR)
                return; // The caller has gone, which listen() deals with.
            text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
        }
    }

    /// "finished" is held back until the clean-up is done, since the caller may kill us on reading it.
    void relay(std::string_view event)
    {
        if (stopSignal != 0 && event.starts_with(R"({"event":"finished","status":"cancelled")"))
            m_lastEvent = protocol::line(protocol::finishedEvent(
                "failed", fmt::format("The job was stopped by {}. Results so far are kept.",
                                      ExitStatus{.signal = stopSignal}.describe())));
        else if (event.starts_with(R"({"event":"finished")"))
            m_lastEvent = std::string(event) + '\n';
        else
            write(std::string(event) + '\n');
    }

    void describeMachine()
    {
        utsname system{};
        ::uname(&system);
        const Json facts{{"tensorbench", programVersion()},
                         {"host", system.nodename},
                         {"system", fmt::format("{} {}", system.sysname, system.release)},
                         {"processor", processorName()},
                         {"processors", usableProcessorCount()},
                         {"memory_bytes", totalMemoryBytes()}};
        for (const auto& [key, value] : facts.items())
            write(protocol::line({{"event", "environment"}, {"key", key}, {"value", value}}));
    }

    /// Unpacks the inputs that were sent along, and refuses an output that would destroy a file.
    void prepareFiles(const Manifest& tool, const Json& job, Json& parameters)
    {
        const std::vector<OutputFile> outputs = outputsOf(tool, parameters);
        Paths inputs;
        {
            const std::scoped_lock lock(m_stateMutex);
            m_outputs = outputs;
            if (isSet(job, "attachments"))
                inputs = unpackInputs(job.at("attachments"), m_received.emplace().path(), parameters);
        }
        if (!outputs.empty())
            std::ranges::move(filesRead(tool, parameters), std::back_inserter(inputs));
        requireDistinct(outputs, {});
        for (const OutputFile& output : outputs)
            const OutputGuard allowed(output, inputs, isSet(parameters, "force"));
    }

    void runJob(const Json& job)
    {
        try {
            describeMachine();
            const Manifest tool = requireTool(job.at("tool").get<std::string>());
            Json parameters = resolveParameters(tool, job.at("parameters"));
            for (const std::string& warning : unusedParameterWarnings(tool, parameters))
                write(protocol::line({{"event", "warning"}, {"text", warning}}));
            prepareFiles(tool, job, parameters);
            parameters.update(job.value("context", Json::object()));
            const TensorbenchHost host{
                this, [](void* self, const char* event) { static_cast<WorkerHost*>(self)->relay(event); },
                [](void* self) -> int { return static_cast<WorkerHost*>(self)->m_stopRequested; }};
            loadModule(tool, tool.moduleFor(parameters))(parameters.dump().c_str(), &host);
        } catch (const BadInput& error) {
            m_lastEvent = protocol::line(protocol::finishedEvent("bad_input", error.what()));
        } catch (const std::exception& error) {
            m_lastEvent = protocol::line(protocol::finishedEvent("failed", error.what()));
        }
    }

    /// Without stdio: a thread that waits inside a FILE would block every fflush(nullptr) and exit().
    std::optional<std::string> readMessage()
    {
        std::array<char, 1 << 16> buffer;
        std::size_t end = m_unread.find('\n');
        while (end == std::string::npos) {
            if (stopSignal != 0)
                return std::nullopt;
            if (pollfd input{m_input.get(), POLLIN, 0}; ::poll(&input, 1, 50) <= 0)
                continue;
            const auto count = ::read(m_input.get(), buffer.data(), buffer.size());
            if (count == 0 || (count < 0 && errno != EINTR))
                return std::nullopt;
            const std::size_t searched = m_unread.size();
            m_unread.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
            end = m_unread.find('\n', searched);
        }
        std::string line = m_unread.substr(0, end);
        m_unread.erase(0, end + 1);
        return line;
    }

    void listen()
    {
        while (const auto line = readMessage()) {
            Json message = Json::parse(*line, nullptr, false);
            if (message.is_object() && message["message"] == "run")
                accept(std::move(message));
            else if (message.is_object() && message["message"] == "cancel")
                stopJob();
        }
        stopJob();
        // No helper process may outlive us, though we leave with a clean status.
        static_cast<void>(std::signal(SIGTERM, SIG_IGN));
        ::kill(0, SIGTERM);
        ::_exit(0);
    }

    void accept(Json job)
    {
        const std::scoped_lock lock(m_stateMutex);
        m_job = std::move(job);
        m_stopRequested = false;
        ++m_jobsAccepted;
        m_stateChanged.notify_all();
    }

    /// Returns once no job runs. One that overstays takes the whole process group with it.
    void stopJob()
    {
        m_stopRequested = true;
        std::unique_lock lock(m_stateMutex);
        if (m_stateChanged.wait_for(lock, protocol::gracePeriod,
                                    [this] { return m_jobsFinished >= m_jobsAccepted; }))
            return;
        m_received.reset();
        // Partial outputs can be removed only once the tool has stopped writing, so a copy of us does it.
        const pid_t self = ::getpid();
        if (const pid_t cleaner = m_outputs.empty() ? -1 : ::fork(); cleaner > 0) {
            ::setpgid(cleaner, cleaner);
        } else if (cleaner == 0) {
            while (::getppid() == self)
                ::usleep(1000);
            for (const OutputFile& output : m_outputs)
                removePartialOutput(output.path, self);
            ::_exit(0);
        }
        ::kill(0, SIGKILL);
    }

    Descriptor m_input;
    Descriptor m_output;
    std::string m_unread;
    std::mutex m_outputMutex;
    std::string m_lastEvent;
    std::atomic<bool> m_stopRequested = false;

    std::mutex m_stateMutex;
    std::condition_variable m_stateChanged;
    Json m_job;
    int m_jobsAccepted = 0;
    int m_jobsFinished = 0;
    std::optional<TemporaryFolder> m_received;
    std::vector<OutputFile> m_outputs;
};

} // namespace

void serveJobs()
{
    // Signals to our group must not reach the shell, ssh or Slurm process that started us.
    ::setpgid(0, 0);
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    // A scheduler signals every process of a job. The tool then stops as it does for Ctrl-C.
    catchStopSignals(SA_RESTART);
    // A write past the file size limit then fails, and is reported as any other.
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
    // When memory runs out, the kernel should take this process and not the window.
    std::ofstream("/proc/self/oom_score_adj") << 500;
    WorkerHost().serve();
}

} // namespace tensorbench
