// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/model/parameter_specs.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace tensorbench {
namespace {

class SpecList {
public:
    explicit SpecList(const ModelConfig& config) : m_config(config)
    {
        if (config.family == Family::TinyLiquid)
            addTinyLiquid();
        else if (config.family == Family::Gpt2)
            addGpt2();
        else
            addLlama();
        if (!config.tied)
            matrix("lm_head.weight", config.vocabulary, config.width);
    }

    std::vector<ParameterSpec> take() { return std::move(m_specs); }

private:
    void matrix(std::string name, std::int64_t rows, std::int64_t columns, double scale = 1)
    {
        m_specs.push_back({std::move(name), {rows, columns}, 0, scale * m_config.initializerRange});
    }
    void gain(const std::string& module, std::int64_t size)
    {
        m_specs.push_back({module + ".weight", {size}, 1, 0});
    }
    void bias(const std::string& module, std::int64_t size)
    {
        m_specs.push_back({module + ".bias", {size}, 0, 0});
    }
    void affineNorm(const std::string& module, std::int64_t size)
    {
        gain(module, size);
        bias(module, size);
    }
    void linear(const std::string& module, std::int64_t inputs, std::int64_t outputs, bool hasBias = false)
    {
        matrix(module + ".weight", outputs, inputs);
        if (hasBias)
            bias(module, outputs);
    }
    void conv1d(const std::string& module, std::int64_t inputs, std::int64_t outputs, double scale = 1)
    {
        matrix(module + ".weight", inputs, outputs, scale);
        bias(module, outputs);
    }

    void addLlama()
    {
        const ModelConfig& c = m_config;
        matrix(embeddingName(c.family), c.vocabulary, c.width);
        for (std::int64_t layer = 0; layer < c.layers; ++layer) {
            const std::string prefix = layerPrefix(c.family, layer);
            linear(prefix + "self_attn.q_proj", c.width, c.heads * c.headDim, c.qkvBias);
            linear(prefix + "self_attn.k_proj", c.width, c.kvHeads * c.headDim, c.qkvBias);
            linear(prefix + "self_attn.v_proj", c.width, c.kvHeads * c.headDim, c.qkvBias);
            linear(prefix + "self_attn.o_proj", c.heads * c.headDim, c.width, c.outputBias);
            if (c.family == Family::Qwen3) {
                gain(prefix + "self_attn.q_norm", c.headDim);
                gain(prefix + "self_attn.k_norm", c.headDim);
            }
            linear(prefix + "mlp.gate_proj", c.width, c.mlp, c.mlpBias);
            linear(prefix + "mlp.up_proj", c.width, c.mlp, c.mlpBias);
            linear(prefix + "mlp.down_proj", c.mlp, c.width, c.mlpBias);
            gain(prefix + "input_layernorm", c.width);
            gain(prefix + "post_attention_layernorm", c.width);
        }
        gain("model.norm", c.width);
    }

    void addGpt2()
    {
        const ModelConfig& c = m_config;
        const double residualScale = 1 / std::sqrt(2 * static_cast<double>(c.layers));
        matrix(embeddingName(c.family), c.vocabulary, c.width);
        matrix("transformer.wpe.weight", c.positions, c.width);
        for (std::int64_t layer = 0; layer < c.layers; ++layer) {
            const std::string prefix = layerPrefix(c.family, layer);
            affineNorm(prefix + "ln_1", c.width);
            conv1d(prefix + "attn.c_attn", c.width, 3 * c.width);
            conv1d(prefix + "attn.c_proj", c.width, c.width, residualScale);
            affineNorm(prefix + "ln_2", c.width);
            conv1d(prefix + "mlp.c_fc", c.width, c.mlp);
            conv1d(prefix + "mlp.c_proj", c.mlp, c.width, residualScale);
        }
        affineNorm("transformer.ln_f", c.width);
    }

    void addLiquidBlock(const std::string& prefix, std::int64_t width)
    {
        const std::int64_t basis = m_config.basisGroups * m_config.basisSize;
        const std::int64_t mlp = m_config.mlpRatio * width;
        gain(prefix + "norm1", width);
        matrix(prefix + "basis.w", basis, width);
        matrix(prefix + "basis.w_forget", basis, width);
        affineNorm(prefix + "basis.gn", basis);
        gain(prefix + "norm2", width);
        for (const char* module : {"mlp.up", "mlp.gate", "mlp.forget"})
            linear(prefix + module, width, mlp);
        linear(prefix + "mlp.down", mlp, width);
    }

    void addTinyLiquid()
    {
        const ModelConfig& c = m_config;
        if (c.hasTower()) {
            matrix("up_proj", c.towerWidth, c.width);
            matrix("down_proj", c.width, c.towerWidth, 0);
        }
        matrix(embeddingName(c.family), c.vocabulary, c.width);
        matrix("persona_emb.weight", c.personas, c.width);
        for (std::int64_t layer = 0; layer < c.layers; ++layer)
            addLiquidBlock(layerPrefix(c.family, layer), c.width);
        for (std::int64_t layer = 0; c.hasTower() && layer < c.towerLayers; ++layer)
            addLiquidBlock(towerPrefix(layer), c.towerWidth);
        gain("norm_out", c.width);
    }

    const ModelConfig& m_config;
    std::vector<ParameterSpec> m_specs;
};

} // namespace

std::int64_t ParameterSpec::elements() const
{
    return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::vector<ParameterSpec> parameterSpecs(const ModelConfig& config)
{
    return SpecList(config).take();
}

std::int64_t parameterCount(const ModelConfig& config)
{
    // Layers are alike, so a search over shapes need not list thousands of them.
    auto countWith = [shallow = config](std::int64_t layers, std::int64_t towerLayers) mutable {
        shallow.layers = layers;
        shallow.towerLayers = towerLayers;
        std::int64_t count = 0;
        for (const ParameterSpec& spec : parameterSpecs(shallow))
            count += spec.elements();
        return count;
    };
    const std::int64_t tower = config.hasTower() ? 1 : 0;
    const std::int64_t smallest = countWith(1, tower);
    const std::int64_t trunk = smallest + ((config.layers - 1) * (countWith(2, tower) - smallest));
    return config.hasTower() ? trunk + ((config.towerLayers - 1) * (countWith(1, 2) - smallest)) : trunk;
}

std::string layerPrefix(Family family, std::int64_t layer)
{
    if (family == Family::TinyLiquid)
        return fmt::format("blocks.{}.", layer);
    return fmt::format("{}.{}.", family == Family::Gpt2 ? "transformer.h" : "model.layers", layer);
}

std::string towerPrefix(std::int64_t layer)
{
    return fmt::format("tower.{}.", layer);
}

std::string embeddingName(Family family)
{
    if (family == Family::TinyLiquid)
        return "tok_emb.weight";
    return family == Family::Gpt2 ? "transformer.wte.weight" : "model.embed_tokens.weight";
}

} // namespace tensorbench
