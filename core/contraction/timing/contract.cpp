// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/contraction/timing/contract.h"

#include "core/contraction/files/paths.h"
#include "core/contraction/timing/run_kernel.h"

#include <ATen/ops/einsum.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

namespace tensorbench::contraction {
namespace {

/// Where the axes of one slice lie in a whole tensor.
struct SliceView {
    /// `term` labels the whole tensor. A label that it repeats is a diagonal.
    SliceView(const Labels& term, const Labels& axes, const std::vector<std::int64_t>& sizes)
    {
        std::int64_t stride = 1;
        for (auto label = term.rbegin(); label != term.rend(); stride *= sizes[*label++])
            strideOf[*label] += sizes[*label] > 1 ? stride : 0;
        for (const Label label : axes) {
            shape.push_back(sizes[label]);
            strides.push_back(strideOf[label]);
        }
    }

    /// `values` are those of the sliced labels, and zero for the others.
    at::Tensor of(const at::Tensor& whole, const std::vector<std::int64_t>& values) const
    {
        std::int64_t offset = whole.storage_offset();
        for (const auto& [label, stride] : strideOf)
            offset += values[label] * stride;
        return whole.as_strided(shape, strides, offset);
    }

    std::map<Label, std::int64_t> strideOf;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
};

/// Takes an input's slice and diagonals, and sums the axes that no other tensor has.
struct Preparation {
    SliceView view;
    std::vector<std::int64_t> summedAxes;
};

struct Instruction {
    const Step* step;
    Kernel product;
    std::array<std::optional<Kernel>, 2> copies;
};

class Contraction {
public:
    Contraction(const Tree& tree, const Analysis& analysis, const std::vector<at::Tensor>& inputs)
        : m_tree(tree),
          m_inputs(inputs),
          m_values(tree.network.sizes.size()),
          m_nodes(analysis.axes.size()),
          m_resultAxes(storedAxes(analysis.axes.back(), tree.network))
    {
        const Network& network = tree.network;
        for (const Slice& slice : tree.slices)
            m_values[slice.label] = slice.projection.value_or(0);
        for (int input = 0; input < network.inputCount(); ++input)
            m_preparations.push_back(preparationOf(network.inputs[input], analysis.axes[input]));
        LayoutPlanner planner(network, analysis.axes);
        for (const Step& step : analysis.steps) {
            const StepLayout layout = planner.plan(step.node, step.operands, step.shape.n > step.shape.m);
            Instruction& instruction =
                m_program.emplace_back(Instruction{&step, Kernel::product(layout, network.sizes)});
            for (const int side : {0, 1}) {
                if (layout.operands[side].needsCopy())
                    instruction.copies[side] = Kernel::copy(layout.operands[side], network.sizes);
            }
            m_resultAxes = layout.result();
        }
    }

    /// For a tree of one slice. `onStep` is given each step's multiply-adds.
    at::Tensor runWhole(const std::function<void(double)>& onStep)
    {
        return SliceView(m_resultAxes, m_tree.network.output, projected(m_tree).sizes)
            .of(runSlice(onStep), m_values);
    }

    /// Adds up to `count` slices.
    at::Tensor runSlices(std::int64_t first, std::int64_t count, const std::function<void(double)>& onStep)
    {
        const std::vector<std::int64_t> sizes = projected(m_tree).sizes;
        for (const Label label : loopedLabels(m_tree)) {
            m_values[label] = first % sizes[label];
            first /= sizes[label];
        }
        const Labels& output = m_tree.network.output;
        const SliceView part(output, m_resultAxes, sizes);
        const at::Tensor whole =
            at::zeros(SliceView(output, output, sizes).shape, m_inputs.front().options());
        do
            part.of(whole, m_values).add_(runSlice(onStep).view(part.shape));
        while (--count > 0 && nextSlice());
        return whole;
    }

private:
    std::optional<Preparation> preparationOf(const Labels& term, const Labels& kept) const
    {
        if (term == kept)
            return std::nullopt;
        Labels axes = storedAxes(kept, m_tree.network);
        std::vector<std::int64_t> summedAxes;
        for (const Label label : storedAxes(term, m_tree.network)) {
            if (std::ranges::count(axes, label) + std::ranges::count(m_tree.slices, label, &Slice::label) ==
                0) {
                summedAxes.push_back(std::ssize(axes));
                axes.push_back(label);
            }
        }
        return Preparation{SliceView(term, axes, m_tree.network.sizes), std::move(summedAxes)};
    }

    at::Tensor take(int node)
    {
        if (node >= m_tree.network.inputCount())
            return std::move(m_nodes[node]);
        if (!m_preparations[node])
            return m_inputs[node];
        const auto& [view, summedAxes] = *m_preparations[node];
        const at::Tensor slice = view.of(m_inputs[node], m_values);
        return (summedAxes.empty() ? slice : slice.sum(summedAxes)).contiguous();
    }

    at::Tensor runSlice(const std::function<void(double)>& onStep)
    {
        for (const auto& [step, product, copies] : m_program) {
            const std::array operands{take(step->operands[0]), take(step->operands[1])};
            m_nodes[step->node] =
                runKernel(product, copies[0] ? runKernel(*copies[0], operands[0]) : operands[0],
                          copies[1] ? runKernel(*copies[1], operands[1]) : operands[1]);
            onStep(product.multiplyAdds());
        }
        return take(static_cast<int>(m_nodes.size()) - 1);
    }

    bool nextSlice()
    {
        for (const auto& [label, projection] : m_tree.slices) {
            if (projection)
                continue;
            if (++m_values[label] < m_tree.network.sizes[label])
                return true;
            m_values[label] = 0;
        }
        return false;
    }

    const Tree& m_tree;
    const std::vector<at::Tensor>& m_inputs;
    std::vector<std::int64_t> m_values;
    std::vector<at::Tensor> m_nodes;
    Labels m_resultAxes;
    std::vector<std::optional<Preparation>> m_preparations;
    std::vector<Instruction> m_program;
};

std::string lettersOf(const Labels& labels)
{
    std::string letters;
    for (const Label label : labels)
        letters += static_cast<char>(label < 26 ? 'a' + label : 'A' + label - 26);
    return letters;
}

} // namespace

at::Tensor contract(const Tree& tree, const Analysis& analysis, const std::vector<at::Tensor>& inputs,
                    const std::function<void(double)>& onProgress)
{
    const double total = toDouble(analysis.totalFlops());
    double done = 0;
    const auto onStep = [&](double multiplyAdds) {
        done += multiplyAdds;
        onProgress(done / total);
    };
    Contraction contraction(tree, analysis, inputs);
    at::Tensor result = analysis.slices > 1
                            ? contraction.runSlices(0, std::numeric_limits<std::int64_t>::max(), onStep)
                            : contraction.runWhole(onStep);
    synchronize(result.device());
    return result;
}

at::Tensor contractSlices(const Tree& tree, const Analysis& analysis, const std::vector<at::Tensor>& inputs,
                          std::int64_t first, std::int64_t count, const std::function<void()>& onStep)
{
    return Contraction(tree, analysis, inputs).runSlices(first, count, [&](double) { onStep(); });
}

double errorAgainstEinsum(const Tree& tree, const std::vector<at::Tensor>& inputs, const at::Tensor& result)
{
    const at::ScalarType precise = result.is_complex() ? at::kComplexDouble : at::kDouble;
    std::string equation;
    std::vector<at::Tensor> operands;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
        const Labels& term = tree.network.inputs[input];
        equation += (input == 0 ? "" : ",") + lettersOf(term);
        at::Tensor operand = inputs[input];
        for (const auto& [label, projection] : tree.slices) {
            for (int axis = 0; axis < std::ssize(term); ++axis) {
                if (projection && term[axis] == label)
                    operand = operand.narrow(axis, *projection, 1);
            }
        }
        operands.push_back(operand.to(precise));
    }
    std::vector<std::int64_t> path;
    for (const auto& pair : pathOfMerges(tree.merges))
        path.insert(path.end(), pair.begin(), pair.end());
    const at::Tensor expected =
        at::einsum(equation + "->" + lettersOf(tree.network.output), operands,
                   path.empty() ? at::OptionalIntArrayRef() : at::OptionalIntArrayRef(path));
    const auto difference = expected.sub(result).abs().max().item<double>();
    return difference == 0 ? 0 : difference / expected.abs().max().item<double>();
}

} // namespace tensorbench::contraction
