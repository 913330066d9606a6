// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/models/checkpointing.h"

#include <ATen/Context.h>
#include <torch/csrc/autograd/custom_function.h>

namespace tensorbench {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// An undefined state for the meta device, which draws no numbers.
at::Tensor randomState(c10::Device device)
{
    return device.is_meta() ? at::Tensor() : at::globalContext().defaultGenerator(device).get_state();
}

void setRandomState(c10::Device device, const at::Tensor& state)
{
    if (state.defined()) {
        at::Generator generator = at::globalContext().defaultGenerator(device);
        generator.set_state(state);
    }
}

struct Replay : torch::CustomClassHolder {
    LayerFunction layer;
    at::Tensor randomState;
};

struct Recomputed : torch::autograd::Function<Recomputed> {
    static at::Tensor forward(AutogradContext* context, const at::Tensor& input, const LayerFunction& layer)
    {
        auto replay = c10::make_intrusive<Replay>();
        replay->layer = layer;
        replay->randomState = randomState(input.device());
        context->saved_data["replay"] = c10::IValue::make_capsule(std::move(replay));
        context->save_for_backward({input});
        return layer(input);
    }

    static variable_list backward(AutogradContext* context, const variable_list& gradients)
    {
        const auto replay = c10::static_intrusive_pointer_cast<Replay>(context->saved_data["replay"].toCapsule());
        const at::Tensor input = context->get_saved_variables().front().detach().requires_grad_();
        const at::Tensor laterState = randomState(input.device());
        setRandomState(input.device(), replay->randomState);
        const at::AutoGradMode recording(true);
        const at::Tensor output = replay->layer(input);
        setRandomState(input.device(), laterState);
        output.backward(gradients.front());
        return {input.grad(), at::Tensor()};
    }
};

} // namespace

at::Tensor runCheckpointed(const LayerFunction& layer, const at::Tensor& input)
{
    return Recomputed::apply(input, layer);
}

} // namespace tensorbench
