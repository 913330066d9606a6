"""Keeps the manual true: its links lead somewhere, and its commands name real tools and flags."""

import functools
import re

import pytest
from support import ROOT, Tensorbench

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`([^`]+)`")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")
# The program starts a line, or follows a prompt, a variable or an operator. This leaves out `pip install`.
COMMAND = re.compile(r"(?:^|\$ |&& |; |\w=\S+ )(?:tensorbench|packaging/run\.sh) ([a-z]+)(?= |$)([^#|&;]*)")
# The header of a table whose rows give only a tool's arguments.
ARGUMENT_TABLE = re.compile(r"Run `tensorbench ([a-z]+)` with")
# Tools that the manual builds as examples of plugins.
EXAMPLE_TOOLS = {"count"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blanked(pattern, text):
    """Removes the matches but keeps their line ends, so that line numbers stay right."""
    return pattern.sub(lambda match: "\n" * match[0].count("\n"), text)


def line_of(match):
    return match.string.count("\n", 0, match.start()) + 1


def anchors(page):
    """As GitHub and the window's Help make them from headings."""
    headings = re.findall(r"^#+ (.*)", blanked(CODE_BLOCK, page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def broken_links(page):
    prose = blanked(CODE_SPAN, blanked(CODE_BLOCK, page.read_text()))
    for link in re.finditer(r"\]\((?!\w+:)([^)\s#]*)(?:#([^)\s]*))?\)", prose):
        path, anchor = link.groups()
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{page.name}:{line_of(link)}: the link's target {path} does not exist"
        elif anchor and target.suffix == ".md" and anchor not in (known := anchors(target)):
            yield f"{page.name}:{line_of(link)}: {target.name} has no #{anchor}. It has {', '.join(known)}"


@functools.cache
def flags_of(command):
    """The flags that a command's help lists, or None if there is no such command."""
    result = Tensorbench().run(command, "--help", status=(0, 2))
    if result.returncode != 0:
        return None
    options = re.findall(r"^  (?:-\w, )?--(\[no-\])?([a-z0-9-]+)", result.stdout, re.MULTILINE)
    positionals = re.findall(r"^  ([A-Z_]+)\b", result.stdout, re.MULTILINE)
    return {
        "--help",
        *(f"--{name}" for _, name in options),
        *(f"--no-{name}" for negatable, name in options if negatable),
        *("--" + name.lower().replace("_", "-") for name in positionals),
    }


def code_lines(text):
    """The line number and the text of each line of a code block, and of each code span."""
    for block in CODE_BLOCK.finditer(text):
        for line in re.finditer(r"(?:\\\n|.)+", block[0]):
            yield line_of(block) + line_of(line) - 1, line[0]
    for span in CODE_SPAN.finditer(blanked(CODE_BLOCK, text)):
        yield line_of(span), span[1]


def commands(text):
    """The line number, the tool and the arguments of each command."""
    for number, code in code_lines(text):
        # Quoted words belong to another program, as in --command 'train.py --batch-size 8'.
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "''", " ".join(code.split()))
        for command in COMMAND.finditer(unquoted):
            yield number, *command.groups()
    tool = None
    for number, line in enumerate(text.splitlines(), 1):
        if not line.startswith("|"):
            tool = None
        elif header := ARGUMENT_TABLE.search(line):
            tool = header[1]
        elif tool:
            for arguments in CODE_SPAN.findall(line.split("|")[-2]):
                yield number, tool, re.sub(r"'[^']*'", "''", arguments)


def wrong_commands(page):
    for number, tool, arguments in commands(page.read_text()):
        if tool in EXAMPLE_TOOLS:
            continue
        if (known := flags_of(tool)) is None:
            yield f"{page.name}:{number}: `tensorbench {tool}` is not a command"
            continue
        for flag in FLAG.findall(arguments):
            if flag not in known:
                yield f"{page.name}:{number}: `tensorbench {tool} --help` does not list {flag}"


@each_page
def test_links_resolve(page):
    faults = list(broken_links(page))
    assert not faults, "\n".join(faults)


@each_page
def test_commands_name_real_tools_and_flags(page):
    faults = list(wrong_commands(page))
    assert not faults, "\n".join(faults)


def test_faults_are_found_with_their_lines(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `good` title\n"
        "[fine](#a-good-title), [far](https://example.org), [`gone`](gone.md) and [stale](page.md#old).\n"
        "```sh\n"
        "$ tensorbench tree a.json --time \\\n"
        "    --fast  # not --this\n"
        "tensorbench batch --command 'train --epochs 1' && tensorbench trees\n"
        "```\n"
        "Try `packaging/run.sh plan gpt2 --target t4`, after `pip install tensorbench torch --user`.\n"
        "| To | Run `tensorbench grow` with |\n"
        "| widen | `--base model --wide` |\n"
    )
    assert list(broken_links(page)) == [
        "page.md:2: the link's target gone.md does not exist",
        "page.md:2: page.md has no #old. It has a-good-title",
    ]
    assert list(wrong_commands(page)) == [
        "page.md:4: `tensorbench tree --help` does not list --fast",
        "page.md:6: `tensorbench trees` is not a command",
        "page.md:8: `tensorbench plan --help` does not list --target",
        "page.md:10: `tensorbench grow --help` does not list --wide",
    ]
