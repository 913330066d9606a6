"""Tiny random models, and what PyTorch and transformers compute for them."""

import random
import runpy

import numpy as np
import tokenizers
import torch
import transformers
from support import RESOURCES

VOCABULARY = 96
LIQUID_SCRIPT = RESOURCES / "examples" / "grow" / "tiny_liquid.py"
EXAMPLE = RESOURCES / "examples" / "tiny-llama"
SMALL_WINDOWS = ("--batch-size", 2, "--seq", 24, "--n-batches", 2)

LLAMA = {
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-3,  # Large, so that a recipe that forgets it shows.
}
DEFAULTS = {
    "llama": LLAMA,
    "qwen2": LLAMA,
    "qwen3": {**LLAMA, "head_dim": 12},
    "mistral": {**LLAMA, "sliding_window": 8},
    "gemma2": {**LLAMA, "head_dim": 8, "sliding_window": 8},
    "mixtral": {**LLAMA, "num_local_experts": 4},
    "ministral": {**LLAMA, "head_dim": 8, "sliding_window": 8},
    "gemma3_text": {**LLAMA, "head_dim": 12, "sliding_window": 8, "sliding_window_pattern": 2},
    "phi3": {**LLAMA, "pad_token_id": None},
    "qwen3_moe": {**LLAMA, "moe_intermediate_size": 24, "num_experts": 4, "num_experts_per_tok": 2},
    "gpt2": {"n_embd": 40, "n_head": 5, "n_layer": 2, "n_positions": 64, "layer_norm_epsilon": 1e-3},
}
LIQUID = {"d_model": 24, "n_blocks": 2, "basis_n": 4, "basis_b": 4, "mlp_ratio": 2, "rope_theta": 10000.0}

transformers.logging.disable_progress_bar()


def scramble(model):
    """Gives every tensor values that matter, which ones and zeros would not."""
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            is_gain = parameter.ndim == 1 and name.endswith("weight")
            parameter.normal_(1.0 if is_gain else 0.0, 0.15)
    return model.eval()


def make_model(family, **settings):
    torch.manual_seed(0)
    settings = {
        "vocab_size": VOCABULARY,
        "bos_token_id": 0,
        "eos_token_id": 0,
        **DEFAULTS[family],
        **settings,
    }
    config = transformers.AutoConfig.for_model(family, **settings)
    return scramble(transformers.AutoModelForCausalLM.from_config(config))


def load_model(folder):
    model, problems = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(problems.values()), problems
    return model.eval()


def build_liquid(config):
    return runpy.run_path(str(LIQUID_SCRIPT))["build"](config)


def save_liquid(path, **settings):
    """Settings that are None are left out of the config."""
    torch.manual_seed(0)
    config = {"vocab_size": VOCABULARY, **LIQUID, **settings}
    config = {key: value for key, value in config.items() if value is not None}
    model = scramble(build_liquid(config))
    torch.save({"config": config, "model": model.state_dict(), "step": 7, "best_val": 1.5}, path)
    return model


def load_liquid(path):
    saved = torch.load(path, weights_only=True)
    model = build_liquid(saved["config"])
    model.load_state_dict(saved["model"])
    return model.eval()


def write_tokens(path, count=3000):
    tokens = np.random.default_rng(0).integers(VOCABULARY, size=count)
    tokens.astype("uint16").tofile(path)
    return torch.from_numpy(tokens)


@torch.no_grad()
def logits_of(model, ids):
    output = model(ids)
    return getattr(output, "logits", output)


def window_starts(tokens, rows, length, count):
    generator = random.Random(42)
    last = len(tokens) - rows * length - 1
    return [min(last, generator.randrange(0, max(1, len(tokens) - length - 1))) for _ in range(count)]


def window_losses(model, tokens, rows=2, length=24, count=2):
    losses = []
    for start in window_starts(tokens, rows, length, count):
        window = tokens[start : start + rows * length + 1]
        logits = logits_of(model, window[:-1].view(rows, length))
        losses.append(torch.nn.functional.cross_entropy(logits.flatten(0, 1), window[1:]).item())
    return losses


def token_losses(model, ids):
    """The loss of each token after the first."""
    ids = torch.as_tensor(ids)
    logits = logits_of(model, ids[None, :-1])[0]
    return torch.nn.functional.cross_entropy(logits, ids[1:], reduction="none").tolist()


def save_with_tokenizer(folder, family="llama", wants_bos=False, template=None, **settings):
    """Saves a random model with the example's tokenizer, and returns both as transformers has them."""
    definition = tokenizers.Tokenizer.from_file(str(EXAMPLE / "tokenizer.json"))
    definition.add_special_tokens(["<s>", "<|start|>", "<|end|>"])
    if wants_bos:
        definition.post_processor = tokenizers.processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", definition.token_to_id("<s>"))]
        )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=definition, bos_token="<s>", chat_template=template
    )
    model = make_model(family, vocab_size=len(tokenizer), max_position_embeddings=256, **settings)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer
