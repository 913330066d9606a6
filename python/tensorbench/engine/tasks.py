# SPDX-License-Identifier: GPL-3.0-or-later
"""What a model of transformers is trained to do: its class, and a batch of the right shape."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import Tensor

from .errors import ContractError

Batch = dict[str, Any]


@dataclasses.dataclass
class Sample:
    """The sizes of one sample, for a model with these settings. Zero where it has no such input."""

    settings: Any
    tokens: int = 0
    image_size: int = 0
    audio_frames: int = 0

    def ids(self, rows: int) -> Tensor:
        """From the middle of the vocabulary, where no special token is."""
        vocabulary = self.settings.get_text_config().vocab_size
        return torch.randint(vocabulary // 4, max(vocabulary // 2, 1), (rows, self.tokens))

    def pixels(self, rows: int) -> Tensor:
        channels = getattr(vision_settings(self.settings), "num_channels", 3)
        return torch.randn(rows, channels, self.image_size, self.image_size)

    def classes(self, *shape: int) -> Tensor:
        count = self.settings.num_labels
        if self.settings.problem_type == "multi_label_classification":
            return torch.rand(*shape, count).round()
        return torch.randn(shape) if count == 1 else torch.randint(count, shape)


def vision_settings(settings: Any) -> Any:
    return getattr(settings, "vision_config", None) or settings


def masked_batch(sample: Sample, rows: int) -> Batch:
    """Some positions are hidden behind one token, and only those are scored."""
    ids, is_hidden = sample.ids(rows), torch.arange(sample.tokens) % 6 == 0
    hidden = sample.settings.get_text_config().vocab_size // 2
    return {"input_ids": ids.masked_fill(is_hidden, hidden), "labels": ids.masked_fill(~is_hidden, -100)}


def sequence_batch(sample: Sample, rows: int) -> Batch:
    ids, end = sample.ids(rows), getattr(sample.settings, "eos_token_id", None)
    if sample.settings.is_encoder_decoder and isinstance(end, int):
        ids[:, -1] = end  # Such a classifier reads the state at this token.
    return {"input_ids": ids, "labels": sample.classes(rows)}


def token_batch(sample: Sample, rows: int) -> Batch:
    return {"input_ids": sample.ids(rows), "labels": sample.classes(rows, sample.tokens)}


def span_batch(sample: Sample, rows: int) -> Batch:
    start, end = torch.randint(sample.tokens, (2, rows))
    return {"input_ids": sample.ids(rows), "start_positions": start, "end_positions": end}


def pair_batch(sample: Sample, rows: int) -> Batch:
    return {"input_ids": sample.ids(rows), "labels": sample.ids(rows)}


def image_batch(sample: Sample, rows: int) -> Batch:
    return {"pixel_values": sample.pixels(rows), "labels": sample.classes(rows)}


def captioned_batch(sample: Sample, rows: int) -> Batch:
    return {"input_ids": sample.ids(rows), "pixel_values": sample.pixels(rows), "return_loss": True}


def speech_batch(sample: Sample, rows: int) -> Batch:
    features = torch.randn(rows, sample.settings.num_mel_bins, sample.audio_frames)
    return {"input_features": features, "labels": sample.ids(rows)}


@dataclasses.dataclass(frozen=True)
class Head:
    task: str
    #: The middle of the name of transformers' MODEL_FOR_..._MAPPING.
    mapping: str
    make_batch: Callable[[Sample, int], Batch] | None = None

    def class_for(self, settings: Any) -> Any:
        kind = getattr(transformers, f"MODEL_FOR_{self.mapping}_MAPPING").get(type(settings), None)
        # Some families have several classes for one task.
        several = kind if isinstance(kind, (tuple, list)) else [kind]
        return next((k for k in several if k and k.__name__ == architecture_of(settings)), several[0])


CAUSAL = Head("causal-lm", "CAUSAL_LM")
#: A config that names no head gets the first that its family has.
HEADS = (
    Head("speech", "SPEECH_SEQ_2_SEQ", speech_batch),
    Head("seq2seq", "SEQ_TO_SEQ_CAUSAL_LM", pair_batch),
    Head("contrastive", "ZERO_SHOT_IMAGE_CLASSIFICATION", captioned_batch),
    Head("masked-lm", "MASKED_LM", masked_batch),
    CAUSAL,
    Head("causal-lm", "IMAGE_TEXT_TO_TEXT"),
    Head("image", "IMAGE_CLASSIFICATION", image_batch),
    Head("classify", "SEQUENCE_CLASSIFICATION", sequence_batch),
    Head("classify", "TOKEN_CLASSIFICATION", token_batch),
    Head("classify", "QUESTION_ANSWERING", span_batch),
)


def architecture_of(settings: Any) -> str:
    return next(iter(settings.architectures or []), "")


def is_usable(head: Head, settings: Any) -> bool:
    """Some mappings also hold models that take other inputs."""
    if head.task == "speech":
        return hasattr(settings, "num_mel_bins") and hasattr(settings, "max_source_positions")
    if head.task == "seq2seq":
        return bool(getattr(settings, "is_encoder_decoder", False))
    if head.mapping == "IMAGE_TEXT_TO_TEXT":
        return hasattr(settings, "text_config") and not getattr(settings, "is_encoder_decoder", False)
    return True


def find_head(settings: Any, task: str) -> tuple[Head, Any]:
    """The head for the task or, without one, that which the config names. Returns it with its class."""
    offered = {
        head: kind for head in HEADS if is_usable(head, settings) and (kind := head.class_for(settings))
    }
    name = architecture_of(settings)
    family = type(settings).__name__.removesuffix("Config")
    choices = {head: kind for head, kind in offered.items() if head.task == task or not task}
    for head, kind in choices.items():
        if kind.__name__ == name:
            return head, kind
    is_decoder = name.endswith(("ForCausalLM", "LMHeadModel")) or getattr(settings, "is_decoder", False)
    if is_decoder and CAUSAL in choices and not getattr(settings, "is_encoder_decoder", False):
        return CAUSAL, choices[CAUSAL]
    # A renamed or unnamed class, a bare encoder and a pre-training class say nothing of the task.
    is_renamed = "For" not in name and not hasattr(transformers, name)
    bare: Any = transformers.MODEL_MAPPING.get(type(settings), ())
    is_bare = name in [kind.__name__ for kind in (bare if isinstance(bare, (tuple, list)) else [bare])]
    is_open = is_renamed or is_bare or name.endswith(("ForPreTraining", "ForConditionalGeneration"))
    if choices and (task or is_open):
        return next(iter(choices.items()))
    tasks = " or ".join(dict.fromkeys(head.task for head in offered))
    unknown = f"{name or family} is not a causal language model, and has no other known task"
    fault = f"{family} has no class for --task {task}" if task else unknown
    advice = f"Give batch --task {tasks}, or build" if tasks else "Build"
    raise ContractError(f"{fault}. {advice} the model and its batches with --script.")


def most_tokens(head: Head, settings: Any) -> int:
    """Captions and transcripts are cut to the model's own length. Zero for other texts."""
    if head.task == "contrastive":
        return int(settings.get_text_config().max_position_embeddings)
    return int(settings.max_target_positions) if head.task == "speech" else 0


def sample_for(head: Head, settings: Any, tokens: int, image_size: int | None) -> Sample:
    sample = Sample(settings, min(tokens, most_tokens(head, settings) or tokens))
    if head.task in ("image", "contrastive"):
        own = getattr(vision_settings(settings), "image_size", None) or 224
        sample.image_size = image_size or (own if isinstance(own, int) else max(own))
    if head.task == "speech":
        sample.audio_frames = 2 * settings.max_source_positions
    return sample
