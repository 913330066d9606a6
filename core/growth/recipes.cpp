// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/recipes.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/growth/layouts.h"
#include "core/growth/target_config.h"
#include "core/model/parameter_specs.h"
#include "core/model/stored_weights.h"

#include <charconv>
#include <cmath>

namespace tensorbench::growth {
namespace {

/// How the residual stream of the trunk or the tower is widened. Its new coordinates start with no signal.
struct Stream {
    Layout layout{};
    /// √(old width / new width). Padding scales a norm's divisor by this, so its gains are scaled to match.
    double dilution = 1;
    /// Scales everything written to the stream. It undoes the dilution when the norms' epsilon is fixed.
    double amplification = 1;
};

/// Where a grown tensor comes from.
struct Provenance {
    std::optional<std::string> source{}; ///< None in a new tower.
    bool inTower = false;
    bool inLayer = false;
    bool inNewLayer = false;
};

class Planner {
public:
    Planner(const ModelSource& base, const ModelConfig& shape, const RecipeOptions& options)
        : m_base(base.config()),
          m_stored(base, m_base),
          m_options(options),
          m_grown{.config = shape},
          m_trunk(streamFor(m_base.width, shape.width)),
          m_tower(streamFor(m_base.hasTower() ? m_base.towerWidth : shape.towerWidth, shape.towerWidth)),
          m_trunkLayers(layerOrigins(m_base.layers, shape.layers, options.interleave))
    {
        if (m_base.hasTower())
            m_towerLayers = layerOrigins(m_base.towerLayers, shape.towerLayers, options.interleave);
        if (m_base.family != Family::TinyLiquid)
            m_grown.config.normEps *= m_trunk.dilution * m_trunk.dilution;
        else if (options.init != Init::Noise && shape.width != m_base.width)
            keepRopeFrequencies(findMember(base.document, "rope_theta") != nullptr);
        m_grown.document = grownDocument(base.standardDocument(), m_base, m_grown.config);

        for (const ParameterSpec& spec : parameterSpecs(shape))
            m_grown.tensors.push_back(tensorFrom(recipeFor(spec), options.seed));
        if (m_stored.hasTiedHead() && !isSafetensors(base.checkpoint->format))
            addTiedHead();
    }

    GrownModel take() { return std::move(m_grown); }

private:
    Stream streamFor(std::int64_t oldWidth, std::int64_t newWidth) const
    {
        Stream stream{.layout = appended(oldWidth, newWidth)};
        if (m_options.init != Init::Noise && newWidth > oldWidth)
            stream.dilution = std::sqrt(static_cast<double>(oldWidth) / static_cast<double>(newWidth));
        // TinyLiquid's own class may not read an epsilon from its config, and its tower shares the trunk's.
        if (m_base.family == Family::TinyLiquid)
            stream.amplification = 1 / stream.dilution;
        return stream;
    }

    /// TinyLiquid's RoPE spans the whole width, so a wider model needs another theta, or its pairs spread
    /// out.
    void keepRopeFrequencies(bool configHasTheta)
    {
        constexpr double largestTheta = 1e30; // A class computes its frequencies in float32.
        const std::int64_t width = m_grown.config.width;
        const auto thetaFor = [&](std::int64_t stride) {
            return std::pow(m_base.rope.theta,
                            static_cast<double>(width) / static_cast<double>(stride * m_base.width));
        };
        const bool spreads = thetaFor(1) > largestTheta || (!configHasTheta && width % m_base.width == 0);
        const std::int64_t stride = spreads ? width / m_base.width : 1;
        m_trunk.layout = spreadPairs(m_base.width, width, stride);
        m_grown.config.rope.theta = thetaFor(stride);
        m_grown.assumesForwardPass = true;
        m_grown.addsRopeTheta = !configHasTheta && m_grown.config.rope.theta != m_base.rope.theta;
    }

    Provenance provenanceOf(const std::string& name) const
    {
        const bool inTower = name.starts_with("tower.");
        if (!m_base.hasTower() && (inTower || name == "up_proj" || name == "down_proj"))
            return {.inTower = inTower};
        const std::string firstPrefix = inTower ? towerPrefix(0) : layerPrefix(m_base.family, 0);
        const std::string_view stem = std::string_view(firstPrefix).substr(0, firstPrefix.size() - 2);
        if (!name.starts_with(stem))
            return {.source = name};
        std::size_t layer = 0;
        const char* rest = std::from_chars(name.data() + stem.size(), name.data() + name.size(), layer).ptr;
        const LayerOrigin origin = (inTower ? m_towerLayers : m_trunkLayers).at(layer);
        const std::int64_t last = (inTower ? m_base.towerLayers : m_base.layers) - 1;
        const std::int64_t source = origin.isNew && m_options.init == Init::Noise ? last : origin.source;
        return {fmt::format("{}{}{}", stem, source, rest), inTower, true, origin.isNew};
    }

    /// The old tensor with its new rows and columns, such that the model computes what it did.
    TensorRecipe widened(const ParameterSpec& spec, const TensorRole& role, const Provenance& from,
                         const TensorView& source) const
    {
        const Stream& stream = from.inTower ? m_tower : m_trunk;
        const bool unitsLast = (role.role == Role::Writer) != role.isTransposed;
        const std::size_t unitAxis = unitsLast ? spec.shape.size() - 1 : 0;
        const Layout units = role.units == Units::Plain
                                 ? appended(source.shape[unitAxis], spec.shape[unitAxis])
                                 : headLayout(role.units, m_base, m_grown.config);
        const Layout single = appended(1, 1);
        // LayerNorm subtracts the mean, so new coordinates get the mean. For RMSNorm they get zero.
        const Fill silent = m_base.family == Family::Gpt2 ? Fill::RowMean : Fill::Zero;
        const auto recipe = [&](const Layout& rows, Fill newRows, const Layout& columns, Fill newColumns,
                                double scale = 1) {
            return TensorRecipe{spec.name, source.dtype, spec.shape, source,    scale,
                                rows,      columns,      newRows,    newColumns};
        };
        const double intoTower = m_tower.amplification / m_trunk.amplification;
        const bool feedsTiedHead = !from.inLayer && m_base.tied;

        switch (role.role) {
        case Role::Embedding:
            return recipe(units, Fill::Zero, stream.layout, silent, stream.amplification);
        case Role::Reader:
            return role.isTransposed ? recipe(stream.layout, Fill::Random, units, Fill::Random)
                                     : recipe(units, Fill::Random, stream.layout, Fill::Random);
        case Role::Writer:
            return role.isTransposed
                       ? recipe(units, Fill::Zero, stream.layout, silent)
                       : recipe(stream.layout, Fill::Zero, units, Fill::Zero, stream.amplification);
        case Role::WriterBias:
            return recipe(single, Fill::Zero, stream.layout, silent);
        case Role::Gain:
            return recipe(single, Fill::One, stream.layout, Fill::RowRms,
                          stream.dilution / (feedsTiedHead ? stream.amplification : 1));
        case Role::Basis:
            return recipe(units, Fill::Random, stream.layout, Fill::Zero);
        case Role::BasisGain:
        case Role::BasisBias:
            return recipe(single, Fill::Zero, units, Fill::Zero, stream.amplification);
        case Role::TowerInput:
            return recipe(m_tower.layout, Fill::Zero, m_trunk.layout, Fill::Random, intoTower);
        case Role::TowerOutput:
            return recipe(m_trunk.layout, Fill::Zero, m_tower.layout, Fill::Random, 1 / intoTower);
        case Role::ReaderBias:
        case Role::NormBias:
        case Role::HeadGain:
            break;
        }
        return recipe(single, Fill::Zero, units, Fill::Zero);
    }

    /// Qwen3's q_norm and k_norm use the reduced epsilon too, so q and k must be scaled down to match. Scale
    /// the input norm instead and undo that in v_proj, which changes one matrix rather than two.
    double headNormScale(const std::string& name, const TensorRole& role) const
    {
        if (m_base.family != Family::Qwen3)
            return 1;
        const bool isNormedBias = role.role == Role::ReaderBias && role.units != Units::Values;
        if (isNormedBias || name.ends_with("input_layernorm.weight"))
            return m_trunk.dilution;
        return role.role == Role::Reader && role.units == Units::Values ? 1 / m_trunk.dilution : 1;
    }

    TensorRecipe filled(const ParameterSpec& spec, const Provenance& from, Fill fill) const
    {
        return {.name = spec.name,
                .dtype = m_stored.at(from.source.value_or(embeddingName(m_base.family))).dtype,
                .shape = spec.shape,
                .rows = appended(0, spec.shape.size() == 1 ? 1 : spec.shape.front()),
                .newRows = fill};
    }

    /// How a tensor that does not start as a copy is filled.
    std::optional<Fill> freshFill(const ParameterSpec& spec, Role role, const Provenance& from) const
    {
        const Fill vectorFill = spec.mean == 0 ? Fill::Zero : Fill::One;
        const Fill usual = spec.shape.size() == 1 ? vectorFill : Fill::Random;
        if (!from.source)
            return role == Role::TowerOutput ? Fill::Zero : usual;
        if (!from.inNewLayer || m_options.init == Init::Stack || m_options.init == Init::Noise)
            return std::nullopt;
        if (m_options.init == Init::Zeros)
            return vectorFill;
        if (role == Role::Writer || role == Role::WriterBias || role == Role::BasisGain ||
            role == Role::BasisBias)
            return Fill::Zero;
        return m_base.family == Family::TinyLiquid ? std::optional(usual) : std::nullopt;
    }

    void makeLossy(TensorRecipe& recipe, const ParameterSpec& spec, const Provenance& from) const
    {
        constexpr double noisyLayerScale = 0.1;
        const Fill vectorFill = spec.mean == 0 ? Fill::Zero : Fill::One;
        for (Fill* fill : {&recipe.newRows, &recipe.newColumns}) {
            if (m_options.init == Init::Zeros && *fill == Fill::Random)
                *fill = Fill::Zero;
            if (m_options.init == Init::Noise && recipe.source)
                *fill = spec.shape.size() == 1 ? vectorFill : Fill::Random;
        }
        if (m_options.init == Init::Noise && from.inNewLayer)
            recipe.scale = noisyLayerScale;
    }

    void chooseType(TensorRecipe& recipe)
    {
        int exponent = 0;
        const bool isRescaled = recipe.source && std::frexp(recipe.scale, &exponent) != 0.5;
        const bool hasMeans = recipe.newColumns == Fill::RowMean && recipe.columns.size() > 1;
        if (m_options.dtype)
            recipe.dtype = *m_options.dtype;
        else if (dtypeSize(recipe.dtype) < sizeof(float) && m_options.init == Init::Exact &&
                 (isRescaled || (hasMeans && recipe.shape.size() == 1)))
            recipe.dtype = DType::Float32;
        const bool isConverted = recipe.source && recipe.source->dtype != recipe.dtype;
        if (dtypeSize(recipe.dtype) < sizeof(float) && (isRescaled || hasMeans || isConverted))
            m_grown.isRounded = true;
    }

    TensorRecipe recipeFor(const ParameterSpec& spec)
    {
        const TensorRole role = roleOf(spec.name);
        const Provenance from = provenanceOf(spec.name);
        const std::optional<Fill> fill = freshFill(spec, role.role, from);
        TensorRecipe recipe = fill ? filled(spec, from, *fill)
                                   : widened(spec, role, from, m_stored.at(from.source.value_or(spec.name)));
        recipe.scale *= headNormScale(spec.name, role);
        recipe.name = m_stored.storedName(spec.name);
        makeLossy(recipe, spec, from);
        chooseType(recipe);
        return recipe;
    }

    /// load_state_dict(strict=True) requires both names of a tied tensor.
    void addTiedHead()
    {
        const std::string embedding = m_stored.storedName(embeddingName(m_base.family));
        TensorToWrite head = *std::ranges::find(m_grown.tensors, embedding, &TensorToWrite::name);
        head.name = "lm_head.weight";
        head.tiedTo = embedding;
        m_grown.tensors.push_back(std::move(head));
    }

    ModelConfig m_base;
    StoredWeights m_stored;
    RecipeOptions m_options;
    GrownModel m_grown;
    Stream m_trunk, m_tower;
    std::vector<LayerOrigin> m_trunkLayers, m_towerLayers;
};

} // namespace

bool isSafetensors(CheckpointFormat format)
{
    return format == CheckpointFormat::Safetensors || format == CheckpointFormat::SafetensorsSharded;
}

std::uint64_t GrownModel::byteCount() const
{
    std::uint64_t bytes = 0;
    for (const TensorToWrite& tensor : tensors)
        bytes += tensor.tiedTo.empty() ? tensor.byteCount() : 0;
    return bytes;
}

GrownModel planGrowth(const ModelSource& base, const ModelConfig& shape, const RecipeOptions& options)
{
    if (options.interleave && shape.scaleAttentionByLayer)
        badInput("{} scales attention by the layer's index (scale_attn_by_inverse_layer_idx), so its layers "
                 "cannot "
                 "move. Use --placement append.",
                 base.name);
    GrownModel grown = Planner(base, shape, options).take();
    for (const char* key : {"dtype", "torch_dtype"}) {
        if (options.dtype && grown.document.contains(key))
            grown.document[key] = dtypeName(*options.dtype);
    }
    // The sizes that follow from the request must be within the limits too.
    ModelSource check = base;
    check.document = grown.document;
    check.config();
    return grown;
}

} // namespace tensorbench::growth
