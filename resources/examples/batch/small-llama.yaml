# A Llama of 1.3 million parameters, small enough for a whole search to take seconds on a laptop.
model_type: llama
vocab_size: 2048
hidden_size: 128
intermediate_size: 352
num_hidden_layers: 4
num_attention_heads: 4
num_key_value_heads: 2
max_position_embeddings: 2048
