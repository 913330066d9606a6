# SPDX-License-Identifier: GPL-3.0-or-later
"""Downloads a model's files into the cache of huggingface_hub, whose token and offline mode apply."""

from __future__ import annotations

import json
import os

import huggingface_hub as hub
from huggingface_hub import constants, errors, utils

from .errors import ContractError

#: In the order in which transformers looks for them.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
LOG_IN = "run `hf auth login` or set HF_TOKEN"


class Service:
    def fetch(self, name: str, weights: bool, extras: list[str], code: bool) -> str:
        """Returns the folder. It has the config, those of `extras` that exist, and what else was asked."""
        utils.disable_progress_bars()
        try:
            folder = os.path.dirname(hub.hf_hub_download(name, "config.json"))
            repository = Repository(name, os.path.basename(folder))
            for extra in extras:
                repository.download_if_present(extra)
            if code:
                hub.snapshot_download(name, revision=repository.revision, allow_patterns="*.py")
            if weights:
                repository.download_weights()
        except (OSError, ValueError, errors.EntryNotFoundError) as error:
            raise ContractError(explain(name, error)) from None
        return folder


class Repository:
    """One revision, so that files of two versions are never mixed."""

    def __init__(self, name: str, revision: str) -> None:
        self.name, self.revision = name, revision
        self.outage: Exception | None = None

    def download_if_present(self, file: str) -> str | None:
        try:
            return hub.hf_hub_download(self.name, file, revision=self.revision)
        except errors.EntryNotFoundError as error:
            # Without a connection, a file that is not in the cache may still exist.
            if status_of(error) != 404:
                self.outage = error
            return None

    def download_weights(self) -> None:
        path = next(filter(None, map(self.download_if_present, WEIGHTS)), None)
        if path is None:
            raise self.outage or ContractError(
                "this repository has no model.safetensors or pytorch_model.bin. Give one with such weights."
            )
        if path.endswith(".json"):
            with open(path, encoding="utf-8") as index:
                shards = sorted(set(json.load(index).get("weight_map", {}).values()))
            for number, shard in enumerate(shards, 1):
                print(f"Getting {shard} ({number} of {len(shards)})")
                hub.hf_hub_download(self.name, shard, revision=self.revision)


def status_of(error: BaseException) -> int | None:
    return getattr(
        getattr(error, "response", getattr(error.__cause__, "response", None)), "status_code", None
    )


def explain(name: str, error: Exception) -> str:
    """Whether the repository is gated, missing or unreachable, and what to do."""
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    not_here = "there is no such file, folder or preset, and"
    if isinstance(cause, errors.GatedRepoError):
        return f"this repository is gated. Ask for access at {constants.ENDPOINT}/{name}, then {LOG_IN}."
    if isinstance(cause, (errors.RepositoryNotFoundError, errors.HFValidationError)):
        return f"{not_here} the Hub has no such repository. Check the name. If it is private, {LOG_IN}."
    if status_of(error) in (401, 403):
        return (
            f"{not_here} the Hub refused access (HTTP {status_of(error)}). Check the name and your access, "
            f"then {LOG_IN}."
        )
    if status_of(error) == 404:
        return (
            f"{not_here} the Hub has no config.json or a missing shard under that name. Give a transformers "
            "model, and not an adapter, a GGUF file or a data set."
        )
    if constants.HF_HUB_OFFLINE:
        return f"{not_here} the Hub's cache lacks its files. Unset HF_HUB_OFFLINE to download them."
    reason = str(cause or error).partition("\n")[0].rstrip(".")
    if not isinstance(error, errors.LocalEntryNotFoundError):
        return f"the download from the Hub failed ({reason}). Run again to go on with it."
    return (
        f"{not_here} the Hub cannot be reached ({reason}). Check the connection and the proxy, or download "
        "the model elsewhere and give its folder."
    )
