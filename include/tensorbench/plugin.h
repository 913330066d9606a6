// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// All that a Tensorbench tool needs. Only C types and JSON text cross between the program and a
// module, so a module keeps working with later releases, whatever compiler built them.

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

extern "C" {
/// The program's side of a job. Both functions may be called from any thread.
struct TensorbenchHost {
    void* context;
    void (*send)(void* context, const char* eventJson);
    int (*stopRequested)(void* context);
};
}

namespace tensorbench {

using Json = nlohmann::ordered_json;

inline constexpr int pluginInterfaceVersion = 1;

/// The user's input is at fault (exit status 2). The message names the file, the cause and the remedy.
/// Any other exception means that the run failed (exit status 3).
class BadInput : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Unwinds a job that was asked to stop (exit status 130).
class Cancelled : public std::exception {
public:
    const char* what() const noexcept override { return "cancelled"; }
};

struct Column {
    std::string name{};
    /// "B", "s", "B/s", "%" and "FLOP" are scaled for display (GiB, µs); others are shown as written.
    std::string unit{};
    std::string title{};
};

/// A view of a table. docs/plugins.md lists the kinds and their options.
struct Chart {
    /// A later chart with the same id replaces this one.
    std::string id{};
    std::string kind{};
    std::string title{};
    std::string table{};
    std::string x{};
    std::vector<std::string> y{};
    /// A column whose values split the rows into series.
    std::string series{};
    Json options = Json::object();
};

/// Replaces what JSON cannot carry exactly (integers above 2^53, infinities, NaN) with strings.
inline void makePortable(Json& value)
{
    constexpr std::int64_t largestExact = std::int64_t{1} << 53;
    if (value.is_structured()) {
        for (Json& item : value)
            makePortable(item);
    } else if (value.is_number_float()) {
        const auto number = value.get<double>();
        if (std::isnan(number))
            value = "nan";
        else if (std::isinf(number))
            value = number > 0 ? "inf" : "-inf";
    } else if (value.is_number_unsigned()) {
        if (value.get<std::uint64_t>() > static_cast<std::uint64_t>(largestExact))
            value = value.dump();
    } else if (value.is_number_integer()) {
        const auto number = value.get<std::int64_t>();
        if (number > largestExact || number < -largestExact)
            value = value.dump();
    }
}

/// One run of a tool: its validated parameters, and the events that become its report.
class Job {
public:
    Job(Json parameters, const TensorbenchHost& host) : m_parameters(std::move(parameters)), m_host(host) {}

    const Json& parameters() const { return m_parameters; }

    /// False for a parameter that was not given and has no default.
    bool has(const std::string& name) const
    {
        return m_parameters.contains(name) && !m_parameters.at(name).is_null();
    }
    template <typename T>
    T get(const std::string& name) const
    {
        return m_parameters.at(name).get<T>();
    }
    template <typename T>
    std::optional<T> find(const std::string& name) const
    {
        return has(name) ? std::optional<T>(get<T>(name)) : std::nullopt;
    }

    /// A job that has not ended 0.7 s after the request is killed. Its events so far are kept.
    bool stopRequested() const { return m_host.stopRequested(m_host.context) != 0; }
    void throwIfStopped() const
    {
        if (stopRequested())
            throw Cancelled();
    }

    /// `fraction` runs from 0 to 1, and is negative where it is unknown.
    void progress(double fraction, const std::string& message) const
    {
        send({{"event", "progress"}, {"fraction", fraction}, {"message", message}});
    }
    /// The time that the job still needs. The window asks before work of over a minute.
    void estimate(double seconds) const { send({{"event", "estimate"}, {"seconds", seconds}}); }
    void log(const std::string& line) const { send({{"event", "log"}, {"text", line}}); }
    void warn(const std::string& text) const { send({{"event", "warning"}, {"text", text}}); }
    /// Goes to standard output as it is, so it brings its own line ends.
    void print(const std::string& text) const { send({{"event", "text"}, {"text", text}}); }

    /// The result in one sentence. A later answer replaces it.
    void answer(const std::string& sentence) const { send({{"event", "answer"}, {"text", sentence}}); }
    void summary(const std::string& key, Json value) const
    {
        send({{"event", "summary"}, {"key", key}, {"value", std::move(value)}});
    }
    /// A summary value, keyed by the column's name, that is also shown as a headline figure.
    void headline(const Column& column, Json value) const
    {
        send({{"event", "headline"}, {"column", toJson(column)}, {"value", std::move(value)}});
    }
    void environment(const std::string& key, Json value) const
    {
        send({{"event", "environment"}, {"key", key}, {"value", std::move(value)}});
    }

    /// Starts a table, or empties the one of that name.
    void table(const std::string& name, const std::string& title, const std::vector<Column>& columns) const
    {
        Json list = Json::array();
        for (const Column& column : columns)
            list.push_back(toJson(column));
        send({{"event", "table"}, {"name", name}, {"title", title}, {"columns", std::move(list)}});
    }
    void row(const std::string& table, std::vector<Json> cells) const
    {
        rows(table, Json::array({Json(std::move(cells))}));
    }
    /// Many rows in one event: an array of arrays.
    void rows(const std::string& table, Json rows) const
    {
        send({{"event", "rows"}, {"table", table}, {"rows", std::move(rows)}});
    }
    void chart(const Chart& chart) const
    {
        send({{"event", "chart"},
              {"id", chart.id},
              {"kind", chart.kind},
              {"title", chart.title},
              {"table", chart.table},
              {"x", chart.x},
              {"y", chart.y},
              {"series", chart.series},
              {"options", chart.options}});
    }

    /// A button that leads on from the result. With an empty `tool`, it runs this tool again with these
    /// parameters changed. Otherwise it opens that tool with these parameters alone.
    void offer(const std::string& title, const std::string& tool, Json parameters) const
    {
        send({{"event", "offer"}, {"title", title}, {"tool", tool}, {"parameters", std::move(parameters)}});
    }

    /// The job goes on, and ends with exit status 1.
    void failCheck(const std::string& reason) const { send({{"event", "check_failed"}, {"text", reason}}); }

    /// Runs a tool and reports how it ended. TENSORBENCH_PLUGIN calls this.
    static void run(void (*tool)(Job&), const char* parameters, const TensorbenchHost& host)
    {
        Job job(Json::parse(parameters), host);
        try {
            tool(job);
            job.finish("ok", "");
        } catch (const BadInput& error) {
            job.finish("bad_input", error.what());
        } catch (const Cancelled&) {
            job.finish("cancelled", "");
        } catch (const std::bad_alloc&) {
            job.finish("failed", "There is not enough memory for this job. Results so far are kept.");
        } catch (const std::exception& error) {
            job.finish("failed", error.what());
        }
    }

private:
    static Json toJson(const Column& column)
    {
        return {{"name", column.name}, {"unit", column.unit}, {"title", column.title}};
    }
    void finish(const char* status, const char* error) const
    {
        send({{"event", "finished"}, {"status", status}, {"error", error}});
    }
    void send(Json event) const
    {
        makePortable(event);
        m_host.send(m_host.context, event.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
    }

    Json m_parameters;
    TensorbenchHost m_host;
};

} // namespace tensorbench

/// Exports `void tool(tensorbench::Job&)` as the module's entry point. Use it once, outside any namespace.
#define TENSORBENCH_PLUGIN(tool)                                                                             \
    extern "C" __attribute__((visibility("default"))) int tensorbenchPluginVersion()                         \
    {                                                                                                        \
        return tensorbench::pluginInterfaceVersion;                                                          \
    }                                                                                                        \
    extern "C" __attribute__((visibility("default"))) void tensorbenchPluginRun(const char* parameters,      \
                                                                                const TensorbenchHost* host) \
    {                                                                                                        \
        tensorbench::Job::run(tool, parameters, *host);                                                      \
    }
