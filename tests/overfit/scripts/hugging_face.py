"""transformers' own GPT-2 or Llama."""

from transformers import GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM


def build(config):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": config["vocab_size"], "bos_token_id": 1, "eos_token_id": 1, "pad_token_id": 0}
    if config["family"] == "gpt2":
        return GPT2LMHeadModel(GPT2Config(**sizes, **tokens))
    return LlamaForCausalLM(LlamaConfig(intermediate_size=64, **sizes, **tokens))


def loss(model, batch):
    return model(input_ids=batch, labels=batch).loss
