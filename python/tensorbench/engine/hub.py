# SPDX-License-Identifier: GPL-3.0-or-later
"""Downloads a model's files into the cache of huggingface_hub, whose token and offline mode apply."""

from __future__ import annotations

import json
import os

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils.tqdm import disable_progress_bars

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
        disable_progress_bars()
        self.name, self.revision = name, "main"
        # The library retries for half a minute on each file. After one failure, only the cache is used.
        self.failure: Exception | None = None
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"))
        except Exception as error:
            self.failure = error
        try:
            folder = os.path.dirname(self.download("config.json"))
            self.revision = os.path.basename(folder)  # So that files of two versions are never mixed.
            for extra in extras:
                self.download_if_present(extra)
            if code and not self.failure:
                hub.snapshot_download(name, revision=self.revision, allow_patterns="*.py")
            if weights:
                self.download_weights()
        except (OSError, ValueError, errors.EntryNotFoundError) as error:
            if self.failure:
                raise ContractError(
                    "there is no such file, folder or preset, and " + explain(self.failure, name)
                ) from None
            raise ContractError(
                f"its download from the Hub failed ({first_line(error)}). Run again."
            ) from None
        return folder

    def download(self, file: str) -> str:
        return hub.hf_hub_download(
            self.name, file, revision=self.revision, local_files_only=bool(self.failure)
        )

    def download_if_present(self, file: str) -> str | None:
        try:
            return self.download(file)
        except errors.EntryNotFoundError as error:
            if self.failure or 404 in (status_of(error), status_of(error.__cause__)) or not error.__cause__:
                return None
            raise

    def download_weights(self) -> None:
        path = next(filter(None, map(self.download_if_present, WEIGHTS)), None)
        if path is None and self.failure:
            raise FileNotFoundError
        if path is None:
            raise ContractError("this repository has no model.safetensors or pytorch_model.bin.")
        if path.endswith(".json"):
            with open(path, encoding="utf-8") as index:
                shards = sorted(set(json.load(index).get("weight_map", {}).values()))
            for number, shard in enumerate(shards, 1):
                print(f"Getting {shard} ({number} of {len(shards)})")
                self.download(shard)


def status_of(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def first_line(error: BaseException) -> str:
    return str(error.__cause__ or error).partition("\n")[0].rstrip(".")


def explain(error: Exception, name: str) -> str:
    """Whether the repository is gated, missing or unreachable, and what to do."""
    if isinstance(error, errors.GatedRepoError):
        return f"the Hub's repository is gated. Ask for access at {constants.ENDPOINT}/{name}, then {LOG_IN}."
    if isinstance(error, (errors.RepositoryNotFoundError, errors.HFValidationError)):
        return f"the Hub has no such repository. Check the name. If it is private, {LOG_IN}."
    if status_of(error) in (401, 403):
        return f"the Hub refused access (HTTP {status_of(error)}). Check the name, then {LOG_IN}."
    if status_of(error) == 404:
        return "the Hub has no config.json under that name. Give a whole model, not an adapter or GGUF."
    if constants.HF_HUB_OFFLINE:
        return "the Hub's cache lacks its files. Unset HF_HUB_OFFLINE to download them."
    return (
        f"the Hub cannot be reached ({first_line(error)}). Check the connection and the proxy, or download "
        "the model elsewhere and give its folder."
    )
