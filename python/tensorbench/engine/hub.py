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
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
LOG_IN = "run `hf auth login` or set HF_TOKEN"


class Service:
    def fetch(self, name: str, weights: bool, extras: list[str], code: bool, revision: str) -> str:
        """Returns the folder. It has the config, those of `extras` that exist, and what else was asked."""
        disable_progress_bars()
        self.name, self.revision = name, revision
        # The library retries for half a minute on each file. After one failure, only the cache is used.
        self.failure = self.probe("config.json")
        if status_of(self.failure) == 404 and not self.probe("adapter_config.json"):
            self.failure = None
        try:
            # As in transformers, a repository with both configs is an adapter.
            adapter = self.download_if_present("adapter_config.json")
            folder = os.path.dirname(adapter or self.download("config.json"))
            self.revision = os.path.basename(folder)  # So that files of two versions are never mixed.
            for extra in extras:
                self.download_if_present(extra)
            if code and not self.failure:
                hub.snapshot_download(name, revision=self.revision, allow_patterns="*.py")
            if weights:
                self.download_weights(ADAPTER_WEIGHTS if adapter else WEIGHTS)
        except (OSError, ValueError, errors.EntryNotFoundError) as error:
            if self.failure:
                raise ContractError(
                    "there is no such file, folder or preset, and " + explain(self.failure, name)
                ) from None
            raise ContractError(
                f"its download from the Hub failed ({first_line(error)}). Run again."
            ) from None
        return folder

    def probe(self, file: str) -> Exception | None:
        """Why the file cannot be downloaded, if it cannot."""
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(self.name, file, revision=self.revision))
        except Exception as error:
            return error
        return None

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

    def download_weights(self, names: tuple[str, ...]) -> None:
        path = next(filter(None, map(self.download_if_present, names)), None)
        if path is None and self.failure:
            raise FileNotFoundError
        if path is None:
            raise ContractError(f"this repository has no {names[0]}, nor the same weights as a .bin file.")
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
        return "the Hub has no config.json under that name. Give a model of transformers, not GGUF."
    if constants.HF_HUB_OFFLINE:
        return "the Hub's cache lacks its files. Unset HF_HUB_OFFLINE to download them."
    return (
        f"the Hub cannot be reached ({first_line(error)}). Check the connection and the proxy, or download "
        "the model elsewhere and give its folder."
    )
