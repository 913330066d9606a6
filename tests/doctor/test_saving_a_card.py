"""What `doctor --gpu` writes in the user's cards file. PyYAML reads it back."""

import os
import pty
import select
import subprocess

import pytest
import yaml

MEASURED = {"memory": "24090 MiB", "context": "450 MiB"}


def save(card, before=None, **options):
    if before is not None:
        card.cards_file.parent.mkdir(exist_ok=True)
        card.cards_file.write_bytes(before.encode())
    return card.run("--checks", "kernel", "--save-card", **options)


def saved(card):
    return yaml.safe_load(card.cards_file.read_text())


def test_batch_then_uses_the_figures(card, tensorbench):
    assert "`batch --target rtx-4090` now uses it" in save(card).stderr
    flags = ["--target", "4090", "--batches", 1]
    summary = tensorbench.report("batch", "gpt2", *flags, env={"XDG_CONFIG_HOME": card.folder})["summary"]
    assert (summary["limit_bytes"], summary["context_bytes"]) == (24090 << 20, 450 << 20)
    assert summary["estimated_tokens_per_second"] > 0  # The listed card's peaks still apply.


NEW = "rtx-4090: {memory: 24090 MiB, context: 450 MiB}\n"
EDITS = {
    "empty": ("", NEW),
    "byte order mark": ("\ufeff# é\nb: {}\n", "# é\nb: {}\n" + NEW),
    "comments alone": ("# Mine, für später", "# Mine, für später\n" + NEW),
    "another card": ("a: {memory: 1 GiB}  # old\n\n# end\n", "a: {memory: 1 GiB}  # old\n\n# end\n" + NEW),
    "indented": ("---\n  a: {memory: 1 GiB}\n...\n", "---\n  a: {memory: 1 GiB}\n  " + NEW + "...\n"),
    "flow": (
        "# é\nRTX_4090: {Context: '1.2 GiB', name: Mine}  # display\n",
        "# é\nRTX_4090: {memory: 24090 MiB, Context: 450 MiB, name: Mine}  # display\n",
    ),
    "block": (
        "rtx-4090:\n   # why\n   memory: 23 GiB # note\nb:\n  context: 1 GiB\n",
        "rtx-4090:\n   # why\n   context: 450 MiB\n   memory: 24090 MiB # note\nb:\n  context: 1 GiB\n",
    ),
    "no keys": ("rtx-4090: {}\n", "rtx-4090: {context: 450 MiB, memory: 24090 MiB}\n"),
    "windows": ("# a\r\nb: {}\r\n", "# a\r\nb: {}\r\n" + NEW.replace("\n", "\r\n")),
    "json": ('{"a": {}}', '{"rtx-4090": {"memory": "24090 MiB", "context": "450 MiB"}, "a": {}}'),
}


@pytest.mark.parametrize(("before", "after"), EDITS.values(), ids=EDITS)
def test_the_rest_of_the_file_stays(card, before, after):
    save(card, before)
    assert card.cards_file.read_bytes().decode() == after
    assert any(
        MEASURED.items() <= {k.lower(): v for k, v in each.items()}.items() for each in saved(card).values()
    )


def test_an_edit_that_would_change_another_card_is_refused(card):
    before = "rtx-4090: &same {context: 1 GiB}\nrtx-3090: *same\n"
    assert NEW in save(card, before, status=2).stderr
    assert card.cards_file.read_text() == before


def test_a_faulty_file_is_refused_before_any_check(card):
    assert "unknown key 'memroy'" in save(card, "a: {memroy: 1 GiB}\n", status=2).stderr
    assert not (card.folder / "jobs.jsonl").exists()


@pytest.mark.parametrize(
    ("name", "memory", "key", "is_listed"),
    [
        ("NVIDIA GeForce RTX 4090 Laptop GPU", 15900, "rtx-4090-laptop-gpu", False),
        ("NVIDIA GeForce RTX 4060 Ti", 15900, "rtx-4060-ti-16gb", True),
        ("NVIDIA GeForce RTX 4090", 48500, "rtx-4090-48gb", False),
    ],
)
def test_a_card_is_not_saved_as_another(card, name, memory, key, is_listed):
    for context in (300, 310):
        save(card, cards=[(name, 89)], memory=memory, context=context)
        figures = {"memory": f"{memory} MiB", "context": f"{context} MiB"}
        assert saved(card) == {key: figures | ({} if is_listed else {"name": name, "capability": 8.9})}


@pytest.mark.parametrize(
    ("others", "lists_processes", "context"),
    [
        (700, True, "450 MiB"),
        (3, False, "453 MiB"),
        (700, False, None),
        ((0, 700), False, None),
        (("[N/A]", 0), False, None),
    ],
    ids=["desktop", "idle, in a container", "shared, in a container", "another job starts", "no figures"],
)
def test_the_memory_of_other_programs_is_never_saved_as_context(card, others, lists_processes, context):
    said = save(card, others=others, lists_processes=lists_processes).stderr
    assert saved(card)["rtx-4090"].get("context") == context
    assert ("The context is left out" in said) == (context is None)


def test_a_card_that_computes_wrongly_is_not_saved(card):
    assert "saves nothing" in save(card, status=1, faulty_tool="doctor", fault="wrong value").stderr
    assert not card.cards_file.exists()


@pytest.mark.parametrize(("reply", "is_saved"), [("y", True), ("", False)])
def test_a_terminal_is_asked(card, reply, is_saved):
    ours, theirs = pty.openpty()
    os.write(ours, reply.encode() + b"\n")
    command = [card.program.program, "doctor", "--gpu", "--checks", "kernel", "--quiet"]
    environment = {**os.environ, **card.environment()}
    subprocess.run(
        command, env=environment, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL, check=True
    )
    shown = b""
    while b"Save it? [y/N]" not in shown:
        assert select.select([ours], [], [], 60)[0], shown
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert NEW.strip().encode() in shown and card.cards_file.exists() == is_saved


def test_a_remote_card_is_saved_on_this_machine(card):
    """The mock of ssh runs its last argument here, with the config folder of another machine."""
    ssh = card.folder / "ssh"
    ssh.write_text('#!/bin/sh\nfor last; do :; done\nXDG_CONFIG_HOME="$STAND_IN/far" exec sh -c "$last"\n')
    ssh.chmod(0o755)
    card.cards_file.parent.mkdir()
    target = {"host": "far", "program": str(card.program.program.with_name("tensorbench"))}
    card.cards_file.with_name("targets.yaml").write_text(yaml.safe_dump({"far": target}))
    environment = card.environment()
    environment["PATH"] = f"{card.folder}:{environment['PATH']}"
    card.program.run("doctor", "--gpu", "--checks", "kernel", "--save-card", "--on", "far", env=environment)
    assert saved(card) == {"rtx-4090": MEASURED} and not (card.folder / "far").exists()
