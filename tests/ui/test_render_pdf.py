"""`tensorbench-gui --render-pdf`, read back with Poppler."""

import json
import os
import subprocess

import pytest
from support import BUILD, Tensorbench

GUI = BUILD / "bin" / "tensorbench-gui"
SKETCH = {"TENSORBENCH_PLUGIN_PATH": BUILD / "test-plugins-ui"}

pytestmark = pytest.mark.skipif(not GUI.exists(), reason="built without the window")


def poppler(*command):
    return subprocess.check_output(list(map(os.fspath, command)), text=True)


def render(pdf, *reports, status=0):
    return Tensorbench(GUI).run("--render-pdf", pdf, *reports, status=status, env={"DISPLAY": ":987"})


def sketch(tensorbench, path, *flags):
    tensorbench.run("sketch", *flags, "--json", path, env=SKETCH)
    return path


def test_pdf_is_vector_pages_with_every_part(tensorbench, tmp_path):
    pdf = tmp_path / "out.pdf"
    tensorbench.run("sketch", "--points", 900, "--pdf", pdf, "--full-tables", env=SKETCH)
    text = poppler("pdftotext", "-layout", pdf, "-")
    parts = ["Drew 900 points.", "Assumptions", "Processor", "Goal", "A flame", "6 passed, 1 failed", "Nodes"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "Page 3" in text
    assert "block.0.<b>6" in text
    assert set(map(str, range(900))) <= set(text.split())
    assert len(poppler("pdfimages", "-list", pdf).splitlines()) == 2, "only the listing's header"


def test_long_table_says_that_it_is_cut(tensorbench, tmp_path):
    render(tmp_path / "out.pdf", sketch(tensorbench, tmp_path / "a.json", "--points", 5000), "--full-tables")
    assert "The first 1000 of 5000 rows" in poppler("pdftotext", tmp_path / "out.pdf", "-")


def test_a_pdf_is_short_and_names_what_it_leaves_out(tmp_path):
    def table(cell, count):
        return {"columns": [{"name": "a"}, {"name": "b"}], "rows": [[cell(n), n] for n in range(count)]}

    tables = {
        "steps": table(int, 3000),
        "plotted": table("bar{}".format, 40),
        "names": table("name{}".format, 400),
        "scripts": table(lambda n: "line\n" * 20 * n, 3),
        "few": table("kept{}".format, 30),
    }
    charts = [{"id": "c", "kind": "bar", "table": "plotted", "x": "a", "y": ["b"]}]
    answer = "Add " + " ".join(f"--flag-number-{n}" for n in range(30))
    report = {
        "format": 1,
        "tool": "odd",
        "status": "ok",
        "answer": answer,
        "tables": tables,
        "charts": charts,
    }
    (tmp_path / "long.json").write_text(json.dumps(report))
    render(tmp_path / "out.pdf", tmp_path / "long.json")
    text = poppler("pdftotext", "-layout", tmp_path / "out.pdf", "-")
    words = text.split()
    assert "Page 3" not in text
    assert "Not printed: Steps (3000 rows), Plotted (40 rows)" in text and "The first 15 of 400 rows" in text
    assert "The first 1 of 3 rows" in text
    assert "name14" in words and "name15" not in words and "kept29" in words
    assert set(answer.split()) <= set(words), "no flag is broken across lines"


def test_paths_are_printed_in_natural_order(tmp_path):
    tables = {"t": {"columns": [{"name": "path"}], "rows": [["h.10.w"], ["h.2.w"], ["h.1.w"]]}}
    charts = [{"id": "c", "kind": "tree", "table": "t", "x": "path"}]
    report = {"format": 1, "tool": "odd", "status": "ok", "tables": tables, "charts": charts}
    (tmp_path / "paths.json").write_text(json.dumps(report))
    render(tmp_path / "out.pdf", tmp_path / "paths.json")
    assert "h.1.w h.2.w h.10.w" in " ".join(poppler("pdftotext", tmp_path / "out.pdf", "-").split())


def test_full_tables_without_a_pdf_is_not_ignored(tensorbench):
    assert "no effect without --pdf" in tensorbench.run("sketch", "--full-tables", env=SKETCH).stderr


def test_several_reports_give_their_comparison(tensorbench, tmp_path):
    reports = [sketch(tensorbench, tmp_path / f"{points}.json", "--points", points) for points in (11, 22)]
    render(tmp_path / "out.pdf", *reports)
    text = poppler("pdftotext", "-layout", tmp_path / "out.pdf", "-")
    assert "These 2 runs differ in: Points." in text
    assert text.count("Goal") == 1
    assert text.index("Drew 11 points.") < text.index("Drew 22 points.") < text.index("Loss")
    assert text.index("B: 22", text.index("Loss")) < text.index("Goal")


@pytest.mark.parametrize(
    "kind",
    [
        "line",
        "scatter",
        "bar",
        "stacked",
        "histogram",
        "flame",
        "tree",
        "checklist",
        "key",
        "memory",
        "tokens",
        "later",
    ],
)
def test_odd_charts_do_not_stop_it(tmp_path, kind):
    cells = [[0, 0], [-1, "inf"], [None, 1e308], ["x", [1]], [1e-320, "nan"], [5, -3], [5, 5]]
    options = [
        {},
        {"x_log": True, "y_log": True, "id": "a", "parent": "b"},
        {"guides": [1, {"y": "?"}], "limit": [], "color": "a", "colors": 1},
    ]
    charts = [
        {"id": f"{x}{index}", "kind": kind, "table": "t", "x": x, "y": ["b", "absent"], "options": option}
        for x in ("a", "absent")
        for index, option in enumerate(options)
    ]
    tables = {"t": {"columns": [{"name": "a"}, {"name": "b", "unit": "B"}], "rows": cells}}
    report = {"format": 1, "tool": "odd", "status": "ok", "tables": tables, "charts": charts}
    (tmp_path / "odd.json").write_text(json.dumps(report))
    render(tmp_path / "out.pdf", tmp_path / "odd.json")
    assert "Odd" in poppler("pdftotext", tmp_path / "out.pdf", "-")


def test_bad_report_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out.pdf").write_text("earlier")
    (tmp_path / "bad.json").write_text("{")
    assert "bad.json" in render(tmp_path / "out.pdf", tmp_path / "bad.json", "--force", status=2).stderr
    assert (tmp_path / "out.pdf").read_text() == "earlier"


def test_report_is_not_overwritten_by_its_pdf(tensorbench, tmp_path):
    first, second = (sketch(tensorbench, tmp_path / name) for name in ("a.json", "b.json"))
    assert "a.json" in render(first, second, status=2).stderr
    assert json.loads(first.read_text())["tool"] == "sketch"
