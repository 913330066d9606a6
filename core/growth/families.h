// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/growth/shape.h"

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The families that can be grown, as data. The rest of growth reads these tables.
namespace tensorbench::growth {

/// What a tensor does to the residual stream, which decides its shape and how it grows.
enum class Role : std::uint8_t {
    Embedding, ///< Writes to the stream, and never has new rows.
    Reader,    ///< Takes a norm's output to heads, MLP units, a router's scores or logits.
    ReaderBias,
    Writer, ///< Adds heads or MLP units to the stream.
    WriterBias,
    Gain,       ///< The weight of a norm that reads the stream.
    QkGain,     ///< The same, where the queries and keys that it feeds are normalised again.
    OutputGain, ///< The weight of a norm between a writer and the stream.
    NormBias,
    HeadGain,  ///< The weight of a norm within a head, whose size never changes.
    Basis,     ///< TinyLiquid's `w`, which reads the stream and, transposed, writes to it.
    BasisGain, ///< Its GroupNorm, which scales what the basis writes.
    BasisBias,
    TowerInput,
    TowerOutput,
};

/// What the axis of a tensor that is not the residual stream consists of.
enum class Units : std::uint8_t {
    None,
    Vocabulary,
    Positions,
    Personas,
    Queries,
    Keys,
    Values,
    Qkv, ///< Queries, then keys, then values.
    Head,
    Mlp,
    GateAndUp, ///< The MLP's units twice.
    DenseMlp,
    Experts,
    Basis,
    Tower,
    Vision,
};

/// When a model has the tensor.
enum class When : std::uint8_t {
    Always,
    AttentionBias,
    MlpBias,
    Tower,
    DenseLayer,
    SeparateExperts, ///< If the name has "{}", there is one tensor for each expert.
    FusedExperts,    ///< Unless it is the router, the tensor has a first axis of experts.
};

struct TensorRule {
    std::string_view name;
    Role role;
    Units units = Units::None;
    When when = When::Always;
    bool isTransposed = false;       ///< Stored as [inputs, outputs].
    std::string_view upcycledFrom{}; ///< The tensor of the dense family that an expert starts from.
};

struct SizeKey {
    Shape::Size size;
    std::vector<std::string> spellings; ///< The family's own first.
    bool isOptional = false;            ///< Without it, the size is zero or follows from others.
};

/// One way in which checkpoints of a family name their tensors.
struct Naming {
    std::string_view body; ///< Goes before the names in the rules.
    std::string_view head = "lm_head.weight";
    std::string_view projector{}; ///< Takes the vision tower's output to the stream.
};

enum class Norm : std::uint8_t {
    Rms,
    OffsetRms, ///< The gain is 1 + weight.
    Layer,
};

enum class HeadRule : std::uint8_t {
    Free,
    DivideWidth, ///< transformers requires the width to be a multiple of the heads.
    PreferSpan,  ///< Other runtimes require width = heads × head size.
    Span,        ///< transformers requires that too.
    Ungrouped,   ///< As Span, with as many KV heads as heads.
};

struct FamilyRules {
    std::string_view name;
    std::string_view modelType;
    std::vector<std::string_view> classes; ///< What `architectures` may name. The causal model is first.

    std::string_view section{}; ///< The key under which the language model's config is nested.
    std::vector<SizeKey> sizes;
    /// What transformers assumes for the keys that a config leaves out, as JSON. A switch such as
    /// `mlp_bias` has an effect only in the families that list it here.
    std::string_view defaults;
    std::string_view epsilonKey = "rms_norm_eps";

    std::vector<Naming> namings{{"model."}, {""}};
    std::vector<TensorRule> inputs{{"embed_tokens.weight", Role::Embedding, Units::Vocabulary}};
    std::string_view layerStem = "layers.";
    std::vector<TensorRule> layer;
    std::vector<TensorRule> outputs{{"norm.weight", Role::Gain}};
    std::vector<std::string_view> visionParts{}; ///< Tensors with one of these in their name are copied.

    Norm norm = Norm::Rms;
    HeadRule heads = HeadRule::Free;
    /// Widening scales up the stream, where other families scale down the norms' epsilon.
    bool keepsEpsilon = false;
    bool scalesEmbedding = false;  ///< The model multiplies it by √width.
    std::int64_t windowPeriod = 0; ///< By default, the last of so many layers has full attention.
    /// At this depth llama.cpp scales attention by width / heads, and otherwise by the head size.
    std::int64_t llamaCppSpecialDepth = 0;

    std::string_view mixture{};          ///< The model type that --experts turns this family into.
    std::string_view upcycledSettings{}; ///< For a mixture: routing under which equal experts act as one.
};

std::span<const FamilyRules> familyRules();
/// Null for a type that cannot be grown.
const FamilyRules* findFamily(std::string_view modelType);

} // namespace tensorbench::growth
