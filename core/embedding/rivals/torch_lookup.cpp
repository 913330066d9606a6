// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/embedding/rivals/torch_lookup.h"

#include "core/base/stopwatch.h"
#include "core/base/text.h"

#include <ATen/ATen.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/Version.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/Event.h>
#include <c10/core/InferenceMode.h>

namespace tensorbench::embedding {
namespace {

using OptionalTensor = std::optional<at::Tensor>;
using QuantisedBag = at::Tensor(const at::Tensor&, const at::Tensor&, const OptionalTensor&, bool,
                                std::int64_t, bool, const OptionalTensor&, const OptionalTensor&, bool);

c10::TypedOperatorHandle<QuantisedBag> quantisedOperator(WeightType type)
{
    const char* name = "quantized::embedding_bag_byte_rowwise_offsets";
    if (type == WeightType::Int4)
        name = "quantized::embedding_bag_4bit_rowwise_offsets";
    else if (type == WeightType::Int2)
        name = "quantized::embedding_bag_2bit_rowwise_offsets";
    return c10::Dispatcher::singleton().findSchemaOrThrow(name, "").typed<QuantisedBag>();
}

/// PyTorch puts the scale and the bias last, and with int8 makes them fp32.
int repackedStride(WeightType type, int dim)
{
    return rowBytes(type, dim) + (type == WeightType::Int8 ? 4 : 0);
}

void repackRows(const Tables& tables, const Table& table, std::uint8_t* target)
{
    const WeightType type = tables.layout().format.type;
    const int header = headerBytes(type);
    const int codes = rowBytes(type, table.dim) - header;
    for (std::int64_t index = 0; index < table.rows; ++index) {
        const std::uint8_t* const row = tables.row(table, index);
        target = std::copy_n(row + header, codes, target);
        if (type == WeightType::Int8) {
            const std::array wide{halfToFloat(loadAs<std::uint16_t>(row)),
                                  halfToFloat(loadAs<std::uint16_t>(row + 2))};
            target = std::copy_n(reinterpret_cast<const std::uint8_t*>(wide.data()), sizeof wide, target);
        } else {
            target = std::copy_n(row, header, target);
        }
    }
}

at::ScalarType floatTypeOf(WeightType type)
{
    if (bitsOf(type) != 16)
        return at::kFloat;
    return type == WeightType::Fp16 ? at::kHalf : at::kBFloat16;
}

/// Pins PyTorch's threads other than the caller, which is member 0.
std::vector<std::unique_ptr<ThreadPin>> pinTorchWorkers(const ThreadTeam& team)
{
    std::vector<std::unique_ptr<ThreadPin>> pins(team.size());
    // at::parallel_for is inline, and serial without OpenMP's flags. This loop runs within LibTorch.
    const at::Tensor members = at::empty({team.size()});
    at::TensorIterator::borrowing_nullary_op(members).for_each(
        [&](char**, const std::int64_t*, std::int64_t, std::int64_t) {
            if (const int member = at::get_thread_num(); member > 0 && member < team.size())
                pins[member] = team.pinAs(member);
        },
        /*grain_size=*/1);
    return pins;
}

struct TableRequest {
    at::Tensor indices;
    at::Tensor offsets;
    OptionalTensor weights{};
    at::Tensor divisors{};  ///< For a mean.
    at::Tensor positions{}; ///< For the composed route: 0, 1, 2 and so on.
};

class TorchLookup : public Lookup {
public:
    TorchLookup(const Problem& problem, c10::Device device, TorchRoute route, const ThreadTeam* team)
        : m_problem(problem), m_format(problem.layout().format), m_device(device), m_route(route)
    {
        if (team != nullptr)
            m_pins = pinTorchWorkers(*team);
        if (route == TorchRoute::Operators && headerBytes(m_format.type) > 0) {
            m_quantised = quantisedOperator(m_format.type);
            holdRepackedTables();
            return;
        }
        for (const Table& table : problem.layout().tables) {
            at::Tensor rows = viewOf(problem.tables.row(table, 0), table.bytes(), at::kByte)
                                  .view({table.rows, table.stride});
            rows = rows.narrow(1, 0, rowBytes(m_format.type, table.dim)).contiguous();
            if (bitsOf(m_format.type) > 8)
                rows = rows.view(floatTypeOf(m_format.type));
            m_tables.push_back(rows.to(device));
        }
        std::array<float, 256> fp8Values{};
        for (std::uint32_t code = 0; code < fp8Values.size(); ++code)
            fp8Values[code] = fp8ToFloat(code, m_format.fp8);
        m_fp8Values = viewOf(fp8Values.data(), fp8Values.size(), at::kFloat).clone().to(device);
        m_shifts = at::arange(0, 8, bitsOf(m_format.type), at::dtype(at::kByte)).to(device);
    }

    void load(std::span<const Batch> batches) override
    {
        m_requests.assign(batches.size(), {});
        for (std::size_t batch = 0; batch < batches.size(); ++batch) {
            for (std::size_t table = 0; table < m_tables.size(); ++table)
                m_requests[batch].push_back(requestFor(batches[batch], table));
        }
    }

    double run(std::size_t batch) override
    {
        const c10::InferenceMode inference;
        m_outputs.clear();
        return secondsOn(m_device, [&] {
            for (std::size_t table = 0; table < m_tables.size(); ++table)
                m_outputs.push_back(lookUp(m_tables[table], m_requests[batch][table]));
        });
    }

    std::vector<float> output() const override
    {
        const c10::InferenceMode inference;
        // Tables with fewer bags are padded to the longest.
        std::int64_t longest = 0;
        for (const at::Tensor& output : m_outputs)
            longest = std::max(longest, output.size(0));
        const bool pooled = m_problem.pooling != Pooling::None;
        std::vector<at::Tensor> parts = m_outputs;
        for (at::Tensor& part : parts) {
            if (pooled && part.size(0) < longest)
                part = at::constant_pad_nd(part, {0, 0, 0, longest - part.size(0)});
        }
        return floatsOf(at::cat(parts, pooled ? 1 : 0).to(scalarTypeOf(m_problem.outputType)));
    }

    std::string instructionSet() const override
    {
        if (!m_device.is_cpu())
            return {};
        // The composed route decodes fp8 one value at a time.
        const std::string capability = lowerCase(at::get_cpu_capability());
        const bool scalar =
            m_route == TorchRoute::Composed || capability == "default" || capability == "no avx";
        return scalar ? std::string(scalarCode) : capability;
    }

private:
    void holdRepackedTables()
    {
        m_repacked = Pages(repackedBytes(m_problem.layout()), m_problem.tables.pageSize());
        std::uint8_t* start = m_repacked.data();
        for (const Table& table : m_problem.layout().tables) {
            const std::int64_t stride = repackedStride(m_format.type, table.dim);
            repackRows(m_problem.tables, table, start);
            m_tables.push_back(
                viewOf(start, table.rows * stride, at::kByte).view({table.rows, stride}).to(m_device));
            start += table.rows * stride;
        }
    }

    TableRequest requestFor(const Batch& batch, std::size_t table) const
    {
        const std::int32_t first = *batch.offsetsOf(table);
        const std::int64_t count = std::ssize(batch.indicesOf(table));
        const at::Tensor offsets =
            m_problem.pooling == Pooling::None
                ? at::arange(count + 1, at::dtype(at::kInt))
                : viewOf(batch.offsetsOf(table), batch.bagsOf(table) + 1, at::kInt) - first;
        TableRequest request{viewOf(batch.indices.data() + first, count, at::kInt).to(m_device),
                             offsets.to(m_device)};
        if (m_problem.weighted)
            request.weights = viewOf(batch.weights.data() + first, count, at::kFloat)
                                  .to(m_device, floatTypeOf(m_format.type));
        if (m_problem.pooling == Pooling::Mean)
            request.divisors = offsets.diff().clamp_min(1).unsqueeze(1).to(m_device, at::kFloat);
        if (m_route == TorchRoute::Composed)
            request.positions = at::arange(count, at::dtype(at::kInt).device(m_device));
        return request;
    }

    at::Tensor decode(const at::Tensor& rows) const
    {
        if (m_format.type == WeightType::Fp8)
            return at::take(m_fp8Values, rows.to(at::kLong));
        const int header = headerBytes(m_format.type);
        if (header == 0)
            return rows;
        const at::Tensor scaleAndBias =
            rows.narrow(1, 0, header).clone(at::MemoryFormat::Contiguous).view(at::kHalf).to(at::kFloat);
        const at::Tensor codes = at::bitwise_right_shift(rows.slice(1, header).unsqueeze(2), m_shifts)
                                     .bitwise_and((1 << bitsOf(m_format.type)) - 1)
                                     .flatten(1);
        return at::addcmul(scaleAndBias.narrow(1, 1, 1), scaleAndBias.narrow(1, 0, 1), codes.to(at::kFloat));
    }

    at::Tensor lookUp(const at::Tensor& table, const TableRequest& request) const
    {
        const auto sumBags = [&](const at::Tensor& rows, const at::Tensor& indices) {
            return std::get<0>(
                at::embedding_bag(rows, indices, request.offsets, false, 0, false, request.weights, true));
        };
        at::Tensor sums;
        if (m_quantised)
            sums = m_quantised->call(table, request.indices, request.offsets, false, 0, false,
                                     request.weights, std::nullopt, true);
        else if (m_problem.pooling == Pooling::None)
            sums = decode(table.index_select(0, request.indices));
        else if (m_route == TorchRoute::Composed)
            sums = sumBags(decode(table.index_select(0, request.indices)), request.positions);
        else
            sums = sumBags(table, request.indices);
        // The quantised operators only sum, and embedding_bag takes no weights with a mean.
        return request.divisors.defined() ? sums.div_(request.divisors) : sums;
    }

    Problem m_problem;
    RowFormat m_format;
    c10::Device m_device;
    TorchRoute m_route;
    std::vector<std::unique_ptr<ThreadPin>> m_pins;
    std::optional<c10::TypedOperatorHandle<QuantisedBag>> m_quantised;
    Pages m_repacked;
    std::vector<at::Tensor> m_tables;
    at::Tensor m_fp8Values;
    at::Tensor m_shifts;
    std::vector<std::vector<TableRequest>> m_requests;
    std::vector<at::Tensor> m_outputs;
};

} // namespace

TorchRoute usualRoute(const Problem& problem, c10::Device device)
{
    const Layout& layout = problem.layout();
    if (layout.format.type == WeightType::Fp8)
        return TorchRoute::Composed;
    if (device.is_cpu() || headerBytes(layout.format.type) == 0)
        return TorchRoute::Operators;
    // The GPU's quantised operators cover less than the CPU's.
    const bool covered =
        layout.format.type != WeightType::Int2 && !problem.weighted &&
        std::ranges::all_of(layout.tables, [](const Table& table) { return table.dim % 8 == 0; });
    return covered ? TorchRoute::Operators : TorchRoute::Composed;
}

std::int64_t repackedBytes(const Layout& layout)
{
    std::int64_t bytes = 0;
    if (headerBytes(layout.format.type) > 0) {
        for (const Table& table : layout.tables)
            bytes += table.rows * repackedStride(layout.format.type, table.dim);
    }
    return bytes;
}

std::unique_ptr<Lookup> torchLookup(const Problem& problem, c10::Device device, TorchRoute route,
                                    const ThreadTeam* team)
{
    return std::make_unique<TorchLookup>(problem, device, route, team);
}

at::ScalarType scalarTypeOf(OutputType type)
{
    if (bytesOf(type) != 2)
        return at::kFloat;
    return type == OutputType::Fp16 ? at::kHalf : at::kBFloat16;
}

at::Tensor viewOf(const void* data, std::int64_t count, at::ScalarType type)
{
    return count == 0 ? at::empty({0}, at::dtype(type))
                      : at::from_blob(const_cast<void*>(data), {count}, at::dtype(type));
}

std::vector<float> floatsOf(const at::Tensor& tensor)
{
    const at::Tensor floats = tensor.to(at::kCPU, at::kFloat).contiguous();
    return {floats.const_data_ptr<float>(), floats.const_data_ptr<float>() + floats.numel()};
}

double secondsOn(c10::Device device, const std::function<void()>& work)
{
    if (device.is_cpu()) {
        const Stopwatch clock;
        work();
        return clock.seconds();
    }
    // The default flag would make events that keep no time.
    c10::Event start(device.type(), c10::EventFlag::BACKEND_DEFAULT);
    c10::Event end(device.type(), c10::EventFlag::BACKEND_DEFAULT);
    const c10::Stream stream = at::accelerator::getCurrentStream(device.index());
    // An event is created when it is first recorded, which must not fall within the timing.
    end.record(stream);
    start.record(stream);
    work();
    end.record(stream);
    end.synchronize();
    return start.elapsedTime(end) / 1e3;
}

} // namespace tensorbench::embedding
