"""Hub names, against a stand-in for the Hub on loopback."""

import hashlib
import http.server
import shutil
import threading

import peft
import pytest
from model_oracles import EXAMPLE, SMALL_WINDOWS, load_model

BATCH = ("--target", "l4", "--batches", 2, "--seq", 16)


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves /org/name/resolve/REVISION/FILE from the server's folder, with the Hub's headers."""

    def do_HEAD(self):
        _, _, name, _, _, file = self.path.split("/", 5)
        path = self.server.folder / name / file
        status, code = 200, ""
        if name == "gated":
            status, code = 401, "GatedRepo"
        elif not path.parent.exists():
            status, code = 401, "RepoNotFound"
        elif not path.exists():
            status, code = 404, "EntryNotFound"
        content = path.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.server.downloads.append(self.path.rpartition("/")[2])
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.downloads = tmp_path / "hub", []
        shutil.copytree(EXAMPLE, server.folder / "tiny")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_batch_downloads_only_the_config(tensorbench, hub):
    report = tensorbench.report("batch", "org/tiny", *BATCH)
    assert report["summary"] == tensorbench.report("batch", EXAMPLE, *BATCH)["summary"]
    assert hub.downloads == ["config.json"]


def test_shards_are_evaluated_and_then_open_offline(tensorbench, hub):
    (hub.folder / "tiny" / "model.safetensors").unlink()
    load_model(EXAMPLE).save_pretrained(hub.folder / "tiny", max_shard_size="100KB")
    (hub.folder / "tiny" / "pytorch_model.bin").write_text("unused")
    expected = tensorbench.report("eval", EXAMPLE, *SMALL_WINDOWS)["summary"]["val_loss"]
    for _ in ("downloaded", "from the cache"):
        report = tensorbench.report("eval", "org/tiny", *SMALL_WINDOWS)
        assert report["summary"]["val_loss"] == pytest.approx(expected, abs=1e-6)
        hub.shutdown()
        hub.server_close()
    assert "pytorch_model.bin" not in hub.downloads


def test_a_hub_model_grows_with_its_tokenizer(tensorbench, hub, tmp_path):
    tensorbench.run("grow", "--base", "org/tiny", "--ckpt", "grown", "--layers", 4)
    assert (tmp_path / "grown" / "tokenizer.json").read_bytes() == (EXAMPLE / "tokenizer.json").read_bytes()


def test_an_adapter_and_its_base_come_from_the_hub(tensorbench, hub):
    base = load_model(EXAMPLE)
    base.name_or_path = "org/tiny"
    adapted = peft.get_peft_model(base, peft.LoraConfig(r=2, init_lora_weights=False))
    adapted.save_pretrained(hub.folder / "tuned", save_embedding_layers=False)
    # The native engine refuses the adapter once both are found, which spares the test a start of PyTorch.
    for offline in (0, 1):
        message = tensorbench.refusal(
            "eval", "org/tuned", "--engine", "native", env={"HF_HUB_OFFLINE": offline}
        )
        assert "org/tuned is an adapter, which the native engine cannot apply" in message
    assert {"adapter_model.safetensors", "model.safetensors", "tokenizer.json"} < set(hub.downloads)


def test_a_folder_wins_over_the_hub(tensorbench, hub, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "org" / "tiny")
    tensorbench.run("batch", "org/tiny", *BATCH)
    assert "no such file" in tensorbench.refusal("batch", "org/model.pt")
    assert not (tmp_path / "cache").exists()


def test_each_failure_says_which_it_is(tensorbench, hub):
    (hub.folder / "empty").mkdir()
    (hub.folder / "tiny" / "model.safetensors").unlink()
    assert "gated. Ask for access" in tensorbench.refusal("batch", "org/gated")
    assert "no such repository" in tensorbench.refusal("batch", "org/absent")
    assert "has no config.json" in tensorbench.refusal("batch", "org/empty")
    assert "no model.safetensors" in tensorbench.refusal("eval", "org/tiny")
    assert "HF_HUB_OFFLINE" in tensorbench.refusal("batch", "org/other", env={"HF_HUB_OFFLINE": 1})
    hub.shutdown()
    hub.server_close()
    assert "cannot be reached" in tensorbench.refusal("batch", "org/other")
