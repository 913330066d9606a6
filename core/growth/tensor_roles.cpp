// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/tensor_roles.h"

#include "core/base/errors.h"

#include <array>

namespace tensorbench::growth {

TensorRole roleOf(std::string_view name)
{
    using enum Role;
    // The first suffix that matches the name gives the role.
    static constexpr auto roles = std::to_array<std::pair<std::string_view, TensorRole>>({
        {"lm_head.weight", {Reader}},
        // Llama and Qwen
        {"embed_tokens.weight", {Embedding}},
        {"q_proj.weight", {Reader, Units::Queries}},
        {"q_proj.bias", {ReaderBias, Units::Queries}},
        {"k_proj.weight", {Reader, Units::Keys}},
        {"k_proj.bias", {ReaderBias, Units::Keys}},
        {"v_proj.weight", {Reader, Units::Values}},
        {"v_proj.bias", {ReaderBias, Units::Values}},
        {"o_proj.weight", {Writer, Units::Queries}},
        {"o_proj.bias", {WriterBias}},
        {"q_norm.weight", {HeadGain}},
        {"k_norm.weight", {HeadGain}},
        {"gate_proj.weight", {Reader}},
        {"gate_proj.bias", {ReaderBias}},
        {"up_proj.weight", {Reader}},
        {"up_proj.bias", {ReaderBias}},
        {"down_proj.weight", {Writer}},
        {"down_proj.bias", {WriterBias}},
        {"norm.weight", {Gain}},
        // GPT-2
        {"wte.weight", {Embedding}},
        {"wpe.weight", {Embedding}},
        {"c_attn.weight", {Reader, Units::Fused, true}},
        {"c_attn.bias", {ReaderBias, Units::Fused}},
        {"c_fc.weight", {Reader, Units::Plain, true}},
        {"c_fc.bias", {ReaderBias}},
        {"c_proj.weight", {Writer, Units::Plain, true}},
        {"c_proj.bias", {WriterBias}},
        {"ln_1.weight", {Gain}},
        {"ln_2.weight", {Gain}},
        {"ln_f.weight", {Gain}},
        {"ln_1.bias", {NormBias}},
        {"ln_2.bias", {NormBias}},
        {"ln_f.bias", {NormBias}},
        // TinyLiquid
        {"_emb.weight", {Embedding}},
        {"norm1.weight", {Gain}},
        {"norm2.weight", {Gain}},
        {"norm_out.weight", {Gain}},
        {"basis.w", {Basis}},
        {"basis.w_forget", {Reader}},
        {"gn.weight", {BasisGain}},
        {"gn.bias", {BasisBias}},
        {"mlp.up.weight", {Reader}},
        {"mlp.gate.weight", {Reader}},
        {"mlp.forget.weight", {Reader}},
        {"mlp.down.weight", {Writer}},
        {"up_proj", {TowerInput}},
        {"down_proj", {TowerOutput}},
    });
    for (const auto& [ending, role] : roles) {
        if (name.ends_with(ending))
            return role;
    }
    runFailed("Growth has no recipe for the tensor {}.", name);
}

} // namespace tensorbench::growth
