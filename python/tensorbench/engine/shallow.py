# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes a copy of a model that has its kinds of layers, but few of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from torch import nn

FEWEST_LAYERS = 2
#: The keys under which configs of transformers give a size.
DEPTHS = (
    *("num_hidden_layers", "num_layers", "n_layer", "n_layers", "depth", "num_blocks"),
    *("encoder_layers", "decoder_layers", "num_decoder_layers", "num_encoder_layers"),
)
HEADS = ("num_attention_heads", "encoder_attention_heads", "decoder_attention_heads")
KV_HEADS = ("num_key_value_heads", "num_kv_heads")
MLP_WIDTHS = (
    *(
        "intermediate_size",
        "moe_intermediate_size",
        "shared_expert_intermediate_size",
        "intermediate_size_mlp",
    ),
    *("shared_intermediate_size", "ffn_dim", "ffn_hidden_size", "encoder_ffn_dim", "decoder_ffn_dim", "d_ff"),
    *("n_inner", "hidden_dim"),
)
MOST = {
    **dict.fromkeys(MLP_WIDTHS, 512),
    **dict.fromkeys(("num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"), 4),
    **dict.fromkeys(("num_experts_per_tok", "top_k_experts", "moe_k"), 2),
    **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
    **dict.fromkeys(("n_group", "topk_group"), 1),
    **dict.fromkeys(("q_lora_rank", "kv_lora_rank", "max_source_positions"), 64),
}
WIDTH = 256

Changes = dict[str, Any]


def layers_needed(layers: Iterable[nn.Module]) -> int:
    """The length of the shortest start that has a layer of every kind."""
    kinds = [
        [(type(part), [x.shape for x in part.parameters(recurse=False)]) for part in layer.modules()]
        for layer in layers
    ]
    return shortest_start(kinds)


def shortest_start(kinds: list[Any]) -> int:
    return max([FEWEST_LAYERS, *(kinds.index(kind) + 1 for kind in kinds)])


def cut_stacks(modules: dict[str, nn.Module]) -> list[str]:
    """Cuts each run of repeated layers of a built model, and describes the cuts."""
    cuts = []
    for path, module in modules.items():
        for name, stack in module.named_modules(prefix=path):
            if not is_stack(name, stack):
                continue
            kept = layers_needed(stack)
            if kept < len(stack):
                cuts.append(f"{name or 'layers'} {len(stack)} → {kept}")
                del stack[kept:]
    return cuts


def is_stack(name: str, layers: Any) -> bool:
    """Experts and attention heads are lists too, but they run side by side."""
    is_parallel = any(word in name.rpartition(".")[2] for word in ("expert", "head", "embed", "branch"))
    if not isinstance(layers, (nn.ModuleList, nn.Sequential)) or is_parallel:
        return False
    return all(next(layer.children(), None) is not None for layer in layers)


def parts_of(settings: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The config and those inside it, such as text_config, each with the prefix of its keys."""
    yield path, settings
    for key, value in vars(settings).items():
        if hasattr(value, "sub_configs"):
            yield from parts_of(value, f"{path}{key}.")


def sizes_in(settings: Any, keys: Iterable[str]) -> dict[str, int]:
    """Under the config's own names for those keys."""
    own = (settings.attribute_map.get(key, key) for key in keys)
    return {key: value for key in own if type(value := vars(settings).get(key)) is int and value > 0}


def fewer_layers(settings: Any, model: nn.Module, earlier: Changes) -> Changes:
    """Lists with an entry for each layer are cut too, as `earlier` changes left them."""
    changes: Changes = {}
    for key, count in sizes_in(settings, DEPTHS).items():
        lists = {k: v for k, v in vars(settings).items() if isinstance(v, (list, tuple)) and len(v) == count}
        lists = {k: v for k, v in lists.items() if "token" not in k}
        stacks = [x for x in model.modules() if isinstance(x, nn.ModuleList) and len(x) == count]
        named = [
            list(v) for v in lists.values() if isinstance(v[0], (str, bool)) or set(map(str, v)) <= {"0", "1"}
        ]
        kept = min(count, max([FEWEST_LAYERS, *map(layers_needed, stacks), *map(shortest_start, named)]))
        changes |= {key: kept} | {name: earlier.get(name, values)[:kept] for name, values in lists.items()}
    if isinstance(stages := vars(settings).get("depths"), (list, tuple)):
        changes["depths"] = [min(depth, FEWEST_LAYERS) for depth in stages]
    return changes


def narrower(settings: Any) -> Changes:
    """Fewer heads of the same size, smaller MLPs and fewer experts."""
    changes: Changes = {}
    for name, most in MOST.items():
        changes |= {key: min(size, most) for key, size in sizes_in(settings, [name]).items()}
    widths, heads = sizes_in(settings, ["hidden_size"]), sizes_in(settings, HEADS)
    if isinstance(by_layer := vars(settings).get("intermediate_size"), list):
        changes["intermediate_size"] = [min(size, MOST["intermediate_size"]) for size in by_layer]
    width = next(iter(widths.values()), 0)
    if "depths" in vars(settings):
        return changes | narrower_stages(vars(settings))
    if width <= WIDTH:
        return changes
    widths |= {key: size for key, size in sizes_in(settings, ["projection_size"]).items() if size == width}
    if not heads:
        return changes | dict.fromkeys(widths, WIDTH) | state_space_heads(settings, width, WIDTH)
    count, shared = next(iter(heads.values())), sizes_in(settings, KV_HEADS)
    is_grouped = any(1 < size < count for size in shared.values())
    kept = min(count, 4 if is_grouped else 2)
    head_size = next(iter(sizes_in(settings, ["head_dim", "d_kv"]).values()), width // count)
    new_width = head_size * kept if head_size * count == width else WIDTH
    changes |= dict.fromkeys(heads, kept) | dict.fromkeys(widths, new_width)
    changes |= {key: min(size, 2) for key, size in shared.items()}
    return changes | state_space_heads(settings, width, new_width)


def narrower_stages(settings: dict[str, Any]) -> Changes:
    """A model with stages lists their widths, as ResNet does, or doubles its first width, as Swin does."""
    if widths := settings.get("hidden_sizes"):
        divisor = 1 << ((max(widths) - 1) // WIDTH).bit_length()
        return {"hidden_sizes": [width // divisor for width in widths]}
    if not isinstance(heads := settings.get("num_heads"), (list, tuple)):
        return {}
    keys = [key for key in ("embed_dim", "hidden_size") if key in settings]
    return {key: settings[key] // heads[0] for key in keys} | {"num_heads": [x // heads[0] for x in heads]}


def state_space_heads(settings: Any, width: int, new_width: int) -> Changes:
    """Mamba's heads must fill a multiple of the width."""
    if not sizes_in(settings, ["expand", "mamba_expand"]) or new_width >= width:
        return {}
    heads = sizes_in(settings, ["num_heads", "mamba_n_heads", "mamba_d_ssm"])
    groups = sizes_in(settings, ["n_groups", "mamba_n_groups"])
    return {key: size * new_width // width for key, size in heads.items()} | dict.fromkeys(groups, 1)


def fewer_tokens(settings: Any, most: int) -> Changes:
    """Special tokens beyond the new vocabulary move to its end."""
    changes: Changes = {}
    for key, size in vars(settings).items():
        if "vocab_size" in key and type(size) is int:
            changes[key] = min(size, most)
        elif key.endswith(("token_id", "token_index")) and isinstance(size, (int, list)):
            ids = [x if x < most else most - 1 - x % 16 for x in (size if isinstance(size, list) else [size])]
            changes[key] = ids if isinstance(size, list) else ids[0]
    return changes


def smaller_settings(settings: Any, model: nn.Module, tokens: int) -> Iterator[Changes]:
    """Changes by dotted key, from the most to the least. A family may refuse some of them."""
    for cuts_depth, cuts_width in ((True, True), (False, True), (True, False)):
        changes: Changes = {}
        for prefix, part in parts_of(settings):
            own = fewer_tokens(part, tokens)
            own |= narrower(part) if cuts_width else {}
            own |= fewer_layers(part, model, own) if cuts_depth else {}
            changes |= {prefix + key: value for key, value in own.items() if differs(value, vars(part)[key])}
        yield changes


def differs(new: Any, old: Any) -> bool:
    return bool(new != (list(old) if isinstance(old, tuple) else old))


def apply(settings: Any, changes: Changes) -> None:
    parts = dict(parts_of(settings))
    for path, value in changes.items():
        key = path.rpartition(".")[2]
        vars(parts[path.removesuffix(key)])[key] = value


def describe(settings: Any, changes: Changes) -> list[str]:
    before = {prefix + key: x for prefix, part in parts_of(settings) for key, x in vars(part).items()}
    by_stage = ("depths", "hidden_sizes", "num_heads")
    shown = (
        key
        for key, x in changes.items()
        if "token_i" not in key and (type(x) is int or key.endswith(by_stage))
    )
    return [f"{key} {before[key]} → {changes[key]}" for key in shown]
