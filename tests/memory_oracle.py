"""The peak memory of training with PyTorch and transformers themselves, read from the profiler."""

import itertools

import torch
import transformers

OPTIMIZERS = {
    "adamw": torch.optim.AdamW,
    "adamw-fused": lambda parameters: torch.optim.AdamW(parameters, fused=True),
    "sgd": lambda parameters: torch.optim.SGD(parameters, lr=1e-3),
    "momentum": lambda parameters: torch.optim.SGD(parameters, lr=1e-3, momentum=0.9),
}


def small_config(family, vocabulary, width=64, layers=2):
    if family == "gpt2":
        shape = {"n_embd": width, "n_layer": layers, "n_head": 4, "n_positions": 256}
    else:
        shape = {
            "hidden_size": width,
            "intermediate_size": 3 * width,
            "num_hidden_layers": layers,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "head_dim": width // 4,
            "tie_word_embeddings": family != "qwen2",
        }
    return {"model_type": family, "vocab_size": vocabulary, "bos_token_id": 0, "eos_token_id": 0, **shape}


def peak_bytes(work):
    """The most tensor memory that `work` holds at once, on one thread."""
    torch.set_num_threads(1)
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        work()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(itertools.accumulate(event.nbytes() for event in events))


def transformers_peak(config, batch, seq, precision, optimizer, checkpointing):
    def train():
        dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.for_model(**config, use_cache=False), dtype=dtype
        ).train()
        if checkpointing == "on":
            model.activation_checkpointing_enable()
        updater = OPTIMIZERS[optimizer](model.parameters())
        for _ in range(2):
            ids = torch.randint(config["vocab_size"], (batch, seq))
            with torch.autocast("cpu", torch.bfloat16, enabled=precision == "amp"):
                loss = model(ids, labels=ids).loss
            loss.backward()
            updater.step()
            updater.zero_grad()

    return peak_bytes(train)
