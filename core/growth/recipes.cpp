// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/growth/recipes.h"

#include "core/base/documents.h"
#include "core/base/errors.h"
#include "core/growth/layouts.h"
#include "core/growth/target_config.h"
#include "core/growth/tensor_list.h"
#include "core/model/stored_weights.h"

#include <algorithm>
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
    const TensorView* source = nullptr; ///< None in a new tower or router.
    bool inNewLayer = false;
};

bool isGain(Role role)
{
    return role == Role::Gain || role == Role::QkGain || role == Role::OutputGain || role == Role::HeadGain ||
           role == Role::BasisGain;
}

Fill usualFill(const ListedTensor& tensor)
{
    if (tensor.shape.size() > 1)
        return Fill::Random;
    return isGain(tensor.rule->role) ? Fill::One : Fill::Zero;
}

ExpectedWeights expectedWeights(const BaseModel& base)
{
    const Shape& shape = base.shape;
    ExpectedWeights expected{.family = std::string(shape.family->name),
                             .embedding = embeddingName(shape),
                             .tiedHead = std::string(shape.tied ? shape.naming->head : "")};
    for (ListedTensor& tensor : listTensors(shape))
        expected.tensors.push_back({std::move(tensor.name), std::move(tensor.shape)});
    for (const TensorView& tensor : base.source.checkpoint->weights()) {
        if (isInVisionTower(*shape.family, tensor.path))
            expected.tensors.push_back({tensor.path, tensor.shape});
    }
    return expected;
}

class Planner {
public:
    Planner(const BaseModel& base, const Shape& shape, const RecipeOptions& options)
        : m_base(base.shape),
          m_family(*base.shape.family),
          m_stored(base.source, expectedWeights(base)),
          m_options(options),
          m_grown{.shape = shape},
          m_trunk(streamFor(m_base.width, shape.width)),
          m_tower(streamFor(m_base.hasTower() ? m_base.towerWidth : shape.towerWidth, shape.towerWidth)),
          m_trunkLayers(layerOrigins(m_base.layers, shape.layers, options.interleave, m_base.windowPeriod))
    {
        if (m_base.hasTower())
            m_towerLayers = layerOrigins(m_base.towerLayers, shape.towerLayers, options.interleave);
        if (!m_family.keepsEpsilon)
            m_grown.shape.normEps *= m_trunk.dilution * m_trunk.dilution;
        if (m_base.isTinyLiquid() && options.init != Init::Noise && shape.width != m_base.width)
            keepRopeFrequencies(findMember(base.document, "rope_theta") != nullptr);
        placeLayers();
        m_grown.document = grownDocument(base, m_grown.shape, m_trunkLayers);

        for (const TensorView& tensor : base.source.checkpoint->weights()) {
            if (isInVisionTower(m_family, tensor.path))
                addCopy(tensor);
        }
        for (const ListedTensor& tensor : listTensors(m_grown.shape))
            m_grown.tensors.push_back(tensorFrom(recipeFor(tensor), options.seed));
        if (m_stored.hasTiedHead() && !isSafetensors(base.source.checkpoint->format))
            addTiedHead();
    }

    GrownModel take() { return std::move(m_grown); }

private:
    Stream streamFor(std::int64_t oldWidth, std::int64_t newWidth) const
    {
        Stream stream{.layout = appended(oldWidth, newWidth)};
        if (m_options.init != Init::Noise && newWidth > oldWidth)
            stream.dilution = std::sqrt(static_cast<double>(oldWidth) / static_cast<double>(newWidth));
        if (m_family.keepsEpsilon)
            stream.amplification = 1 / stream.dilution;
        return stream;
    }

    /// TinyLiquid's RoPE spans the whole width, so a wider model needs another theta, or its pairs spread
    /// out.
    void keepRopeFrequencies(bool configHasTheta)
    {
        constexpr double largestTheta = 1e30; // A class computes its frequencies in float32.
        const std::int64_t width = m_grown.shape.width;
        const auto thetaFor = [&](std::int64_t stride) {
            return std::pow(m_base.ropeTheta,
                            static_cast<double>(width) / static_cast<double>(stride * m_base.width));
        };
        const bool spreads = thetaFor(1) > largestTheta || (!configHasTheta && width % m_base.width == 0);
        const std::int64_t stride = spreads ? width / m_base.width : 1;
        m_trunk.layout = spreadPairs(m_base.width, width, stride);
        m_grown.shape.ropeTheta = thetaFor(stride);
        m_grown.assumesForwardPass = true;
        m_grown.addsRopeTheta = !configHasTheta && m_grown.shape.ropeTheta != m_base.ropeTheta;
    }

    /// Old dense layers stay dense. New layers of a mixture have experts.
    void placeLayers()
    {
        m_grown.shape.denseLayers.clear();
        for (std::int64_t layer = 0; const LayerOrigin& origin : m_trunkLayers) {
            if (origin.isNew)
                m_grown.newLayers.push_back(layer);
            else if (std::ranges::binary_search(m_base.denseLayers, origin.source))
                m_grown.shape.denseLayers.push_back(layer);
            ++layer;
        }
    }

    Provenance provenanceOf(const ListedTensor& tensor) const
    {
        if (!tensor.layer || (tensor.inTower && !m_base.hasTower()))
            return {.source = m_stored.find(tensor.name)};
        const LayerOrigin origin =
            (tensor.inTower ? m_towerLayers : m_trunkLayers).at(static_cast<std::size_t>(*tensor.layer));
        const std::int64_t last = (tensor.inTower ? m_base.towerLayers : m_base.layers) - 1;
        const std::int64_t layer = origin.isNew && m_options.init == Init::Noise ? last : origin.source;
        const bool isUpcycled = m_base.experts == 0 && !tensor.rule->upcycledFrom.empty();
        std::string name = layerPrefix(m_base, layer, tensor.inTower);
        name += isUpcycled ? tensor.rule->upcycledFrom : tensor.nameInLayer;
        return {m_stored.find(name), origin.isNew};
    }

    /// The old tensor with its new rows and columns, such that the model computes what it did.
    TensorRecipe widened(const ListedTensor& tensor, const TensorView& source) const
    {
        const TensorRule& rule = *tensor.rule;
        const Stream& stream = tensor.inTower ? m_tower : m_trunk;
        const bool isStack = tensor.shape.size() == 3;
        const std::size_t rowAxis = isStack ? 1 : 0;
        const bool unitsLast = (rule.role == Role::Writer) != rule.isTransposed;
        const std::size_t unitAxis = unitsLast ? tensor.shape.size() - 1 : rowAxis;
        const Layout units =
            unitLayout(rule.units, source.shape[unitAxis], tensor.shape[unitAxis], m_base, m_grown.shape);
        const Layout single = appended(1, 1);
        // LayerNorm subtracts the mean, so new coordinates get the mean. For RMSNorm they get zero.
        const Fill silent = m_family.norm == Norm::Layer ? Fill::RowMean : Fill::Zero;
        const auto recipe = [&](const Layout& rows, Fill newRows, const Layout& columns, Fill newColumns,
                                double scale = 1) {
            const Layout allRows = repeated(rows, source.shape[rowAxis], isStack ? tensor.shape.front() : 1);
            return TensorRecipe{tensor.name, source.dtype, tensor.shape, source,    scale,
                                allRows,     columns,      newRows,      newColumns};
        };
        const double intoTower = m_tower.amplification / m_trunk.amplification;
        const double embeddingScale = m_family.scalesEmbedding ? 1 : stream.amplification;
        const bool feedsTiedHead = !tensor.layer && m_base.tied;

        switch (rule.role) {
        case Role::Embedding:
            return recipe(units, Fill::Zero, stream.layout, silent, embeddingScale);
        case Role::Reader:
            return rule.isTransposed ? recipe(stream.layout, Fill::Random, units, Fill::Random)
                                     : recipe(units, Fill::Random, stream.layout, Fill::Random);
        case Role::Writer:
            return rule.isTransposed
                       ? recipe(units, Fill::Zero, stream.layout, silent, stream.amplification)
                       : recipe(stream.layout, Fill::Zero, units, Fill::Zero, stream.amplification);
        case Role::WriterBias:
            return recipe(single, Fill::Zero, stream.layout, silent, stream.amplification);
        case Role::Gain:
        case Role::QkGain:
            return recipe(single, Fill::One, stream.layout, Fill::RowRms,
                          stream.dilution / (feedsTiedHead ? embeddingScale : 1));
        case Role::OutputGain: // The padding amplifies this norm's output just as the stream needs.
            return recipe(single, Fill::One, stream.layout, Fill::RowRms);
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

    bool layerHas(Role role) const { return std::ranges::count(m_family.layer, role, &TensorRule::role) > 0; }

    /// Qwen3's q_norm and k_norm use the reduced epsilon too, so q and k must be scaled down to match. Scale
    /// the input norm instead and undo that in v_proj, which changes one matrix rather than two.
    double headNormScale(const TensorRule& rule) const
    {
        if (!layerHas(Role::QkGain))
            return 1;
        if (rule.role == Role::QkGain || (rule.role == Role::ReaderBias && rule.units != Units::Values))
            return m_trunk.dilution;
        return rule.role == Role::Reader && rule.units == Units::Values ? 1 / m_trunk.dilution : 1;
    }

    TensorRecipe filled(const ListedTensor& tensor, const Provenance& from, Fill fill) const
    {
        return {.name = tensor.name,
                .dtype = (from.source ? *from.source : m_stored.at(embeddingName(m_base))).dtype,
                .shape = tensor.shape,
                .rows = appended(0, rowsOf(tensor.shape)),
                .newRows = fill};
    }

    /// Whether a new layer has the tensor at zero, and so adds nothing to the stream. Where a norm follows
    /// the writers, that is its gain: the norm would blow the first update of a zero writer up to full size.
    bool silencesLayer(Role role) const
    {
        if (layerHas(Role::OutputGain))
            return role == Role::OutputGain;
        return role == Role::Writer || role == Role::WriterBias || role == Role::BasisGain ||
               role == Role::BasisBias;
    }

    /// How a tensor that does not start as a copy is filled.
    std::optional<Fill> freshFill(const ListedTensor& tensor, const Provenance& from) const
    {
        const Role role = tensor.rule->role;
        if (from.inNewLayer && m_options.init == Init::Exact && silencesLayer(role))
            return Fill::Zero;
        if (!from.source)
            return role == Role::TowerOutput ? Fill::Zero : usualFill(tensor);
        if (from.inNewLayer && m_options.init == Init::Zeros)
            return isGain(role) ? Fill::One : Fill::Zero;
        if (from.inNewLayer && m_options.init == Init::Exact && m_base.isTinyLiquid())
            return usualFill(tensor);
        return std::nullopt;
    }

    void makeLossy(TensorRecipe& recipe, const ListedTensor& tensor, const Provenance& from) const
    {
        constexpr double noisyLayerScale = 0.1;
        for (Fill* fill : {&recipe.newRows, &recipe.newColumns}) {
            if (m_options.init == Init::Zeros && *fill == Fill::Random)
                *fill = Fill::Zero;
            if (m_options.init == Init::Noise && recipe.source)
                *fill = usualFill(tensor);
        }
        if (m_options.init == Init::Noise && from.inNewLayer)
            recipe.scale = noisyLayerScale;
    }

    void chooseType(TensorRecipe& recipe)
    {
        int exponent = 0;
        const bool isRescaled =
            recipe.source &&
            (recipe.offset != 0 ? recipe.scale != 1 : std::frexp(recipe.scale, &exponent) != 0.5);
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

    TensorRecipe recipeFor(const ListedTensor& tensor)
    {
        const Role role = tensor.rule->role;
        const Provenance from = provenanceOf(tensor);
        const std::optional<Fill> fill = freshFill(tensor, from);
        TensorRecipe recipe = fill ? filled(tensor, from, *fill) : widened(tensor, *from.source);
        recipe.scale *= headNormScale(*tensor.rule);
        recipe.offset = m_family.norm == Norm::OffsetRms && isGain(role) ? 1 : 0;
        // A zero row of a writer and a zero gain after it would keep each other from getting a gradient.
        if (!fill && from.inNewLayer && m_options.init == Init::Exact && role == Role::Writer) {
            recipe.scale = 1;
            recipe.newRows = recipe.newColumns = Fill::Random;
        }
        makeLossy(recipe, tensor, from);
        chooseType(recipe);
        return recipe;
    }

    void addCopy(const TensorView& tensor)
    {
        if (tensor.shape.empty() || tensor.elementCount() == 0) {
            m_grown.tensors.push_back(copyOf(tensor, tensor.path));
            return;
        }
        const std::int64_t rows = rowsOf(tensor.shape);
        TensorRecipe recipe{tensor.path,
                            tensor.dtype,
                            tensor.shape,
                            tensor,
                            1,
                            appended(rows, rows),
                            appended(tensor.shape.back(), tensor.shape.back())};
        chooseType(recipe);
        m_grown.tensors.push_back(tensorFrom(std::move(recipe), m_options.seed));
    }

    /// load_state_dict(strict=True) requires both names of a tied tensor.
    void addTiedHead()
    {
        const std::string embedding = embeddingName(m_base);
        TensorToWrite head = *std::ranges::find(m_grown.tensors, embedding, &TensorToWrite::name);
        head.name = m_base.naming->head;
        head.tiedTo = embedding;
        m_grown.tensors.push_back(std::move(head));
    }

    const Shape& m_base;
    const FamilyRules& m_family;
    StoredWeights m_stored;
    RecipeOptions m_options;
    GrownModel m_grown;
    Stream m_trunk, m_tower;
    std::vector<LayerOrigin> m_trunkLayers, m_towerLayers;
};

void setStoredType(Json& config, const std::string& type)
{
    for (const auto& [key, value] : config.items()) {
        if (key == "dtype" || key == "torch_dtype")
            value = type;
        else if ((key == "text_config" || key == "vision_config") && value.is_object())
            setStoredType(value, type);
    }
}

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

GrownModel planGrowth(const BaseModel& base, const Shape& shape, const RecipeOptions& options)
{
    if (options.interleave && shape.scalesAttentionByLayer)
        badInput("{} scales attention by the layer's index (scale_attn_by_inverse_layer_idx), so its layers "
                 "cannot move. Use --placement append.",
                 base.source.name);
    GrownModel grown = Planner(base, shape, options).take();
    if (options.dtype)
        setStoredType(grown.document, std::string(dtypeName(*options.dtype)));
    // The sizes that follow from the request must be within the limits too.
    ModelSource check = base.source;
    check.document = grown.document;
    check.typedKeys = {};
    readBase(std::move(check));
    return grown;
}

} // namespace tensorbench::growth
