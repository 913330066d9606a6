// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/native/checkpointing.h"

#include <ATen/Context.h>
#include <ATen/core/grad_mode.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/autograd/engine.h>

namespace tensorbench {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// A copy of the device's generator. The meta device draws no numbers, and has none.
at::Generator randomState(c10::Device device)
{
    return device.is_meta() ? at::Generator() : at::globalContext().defaultGenerator(device).clone();
}

void setRandomState(c10::Device device, const at::Generator& state)
{
    if (state.defined()) {
        at::Generator generator = at::globalContext().defaultGenerator(device);
        generator.set_state(state.get_state());
    }
}

struct Replay : torch::CustomClassHolder {
    LayerFunction layer;
    at::Generator randomState;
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
        const auto replay =
            c10::static_intrusive_pointer_cast<Replay>(context->saved_data["replay"].toCapsule());
        const at::Tensor input = context->get_saved_variables().front().detach().requires_grad_();
        const at::Generator laterState = randomState(input.device());
        setRandomState(input.device(), replay->randomState);
        const at::AutoGradMode recording(true);
        // Only the output's place in the graph is needed, so its memory is given back at once.
        const torch::autograd::Edge output = torch::autograd::impl::gradient_edge(replay->layer(input));
        setRandomState(input.device(), laterState);
        torch::autograd::Engine::get_default_engine().execute({output}, gradients, /*keep_graph=*/false,
                                                              /*create_graph=*/false,
                                                              /*accumulate_grad=*/true);
        return {input.grad(), at::Tensor()};
    }
};

} // namespace

at::Tensor runCheckpointed(const LayerFunction& layer, const at::Tensor& input)
{
    return Recomputed::apply(input, layer);
}

} // namespace tensorbench
