"""A language model that defines only build()."""

from torch import nn


def build(config):
    width = config.get("width", 16)
    return nn.Sequential(nn.Embedding(config["vocab_size"], width), nn.Linear(width, config["vocab_size"]))
