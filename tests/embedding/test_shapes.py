"""Shapes as people type and save them."""

import pytest
from support import rows

EXPECTED = [[1460, 16, None], [1000000, 32, None]]


def shapes_of(tensorbench, path):
    table = tensorbench.report("embed", "--shapes-file", path, "--dry-run")["tables"]["shapes"]
    return [row[:3] for row in table["rows"]]


@pytest.mark.parametrize(
    "text",
    [
        "[[1460, 16], [1000000, 32]]",
        "// sizes\n[\n  [1460, 16.0], /* large */\n\n  [1e6, 32],\n]\n",
        "# sizes\n[(1460, 16), (1_000_000, 32)]",
        '{"Shapes": [{"rows": 1460, "dim": 16}, {"name": "b", "num_embeddings": "1M", "embedding_dim": 32}]}',
        "tables:\n  - [1460, 16]\n  - {rows: 1000000, dim: 32}\n",
        "name: mine\nshapes:  # two\n  - [1460, 16]\n  - [1000000, 32]\n",
        "Tables: 2\n1460,16\n1000000,32",
        "Model: dlrm\nTables:\n1460,16\n1000000,32",
        "#,dim,rows\n1,16,1460\n2,32,1000000",
        "# dim rows\n16 1460\n32 1000000",
        "# width before rows is wrong\n1460 16\n1000000 32",
        "\ufeff\ufeff1460 16\n\ufeff1000000 32  // large",
        "[draft] tables\nCriteo tables,2024\nname,rows,dim\na,1460,16\nb,1000000,32\nSum,1001460,48",
        "1,46E+03;16\n1E+06;32",
        "1460,16\n1000000,32",
        "emb_dim,num_ids\n16,1460\n32,1000000",
        "rows (M),dim\n0.00146,16\n1,32",
        "Rows [thousands];Dim\n1,46;16\n1000;32",
        "rows (k) dim\n1.46 16\n1000 32",
        '[{"rows (k)": 1.46, "dim": 16}, {"rows": "1M", "dim": 32}]',
        "name,rows,dim\ntotal,1460,16\nuser,1000000,32",
        "name,rows,dim\nsum,1460,16\nsum,1000000,32",
        'name,rows,dim\n"#clicks",1460,16\n# old,5,8\n"a # b",1.000M,32\nTotal:,1001460,',
        "#5,8,2\n1460,16 #small\n1000000,32",
        '"Big" tables\nrows,dim\n"1,460",16\n1000000,32',
        "1\u202f460 16\n1'000'000 32",
        'name,rows,dim\n"two\n""lines""",1460,16\n12" screen,1000000,32',
        "1460, 16,\n\n1e6, 32,  # large\n",
        "1460 16\n  1000000.0   32\n",
        "Our model, 2 tables\n\nRows,Width\n1460,16\n,\n1000000,32\nTotal,48\n",
        "Model 7\nrows dim\n1460 16\n1000000 32\n",
        ',Embedding Dim (D),Name,NUM_EMBEDDINGS\n0,16,"a, b","1,460"\n1,32,c,"1,000,000"\n',
        "sep=;\nRows;Width\n1.460;16\n1.000.000;32,0\n",
        "table #1\t1,460\t16\nitem\t1,000,000\t32\n",
        "1\u00a0460;16\n1 000 000,00;32\n",
        "| rows | dim |\n|---|---|\n| 1460 | 16 |\n| 1.00E+06 | 32 |\n",
    ],
)
def test_every_spelling_gives_the_same_shapes(tensorbench, tmp_path, text):
    (tmp_path / "shapes").write_text(text, encoding="utf-8")
    assert shapes_of(tensorbench, tmp_path / "shapes") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["[[1460, 16],\n[1000000, 32]]\n", "rows\tdim\n1460\t16\n1000000\t32\n"])
def test_files_from_windows(tensorbench, tmp_path, encoding, text):
    path = tmp_path / "Таблицы 表.CSV"
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert shapes_of(tensorbench, path) == EXPECTED


@pytest.mark.parametrize(
    "text", ["[[5, 8, 3], [6, 4]]", "5 8 3\n6 4", "pooling factor,rows,dim\n3,5,8\n,6,4"]
)
def test_a_table_may_have_its_own_bag_size(tensorbench, tmp_path, text):
    (tmp_path / "shapes").write_text(text)
    assert shapes_of(tensorbench, tmp_path / "shapes") == [[5, 8, 3], [6, 4, None]]


@pytest.mark.parametrize(
    "text",
    [
        "name,num_embeddings,embedding_dim,pooling_factor\nuser id,500,64,37.625\nrare,200,16,0.3",
        "rows;Feature name;dim;bag\n500;user id;64;37,625\n200;rare;16;0,300",
        "what\trows\tdim\tbag\nuser id\t500\t64\t37.625\nrare\t200\t16\t3e-1\n# 0.5\nTotal\t700\t\t37.9",
        "user id 500 64 37.625\nrare 200 16 .3",
        "500,64,37.625,user id\n200,16,0.3,rare",
        '[["user id", 500, 64, 37.625], [200, 16, 0.3, "rare"]]',
        '{"user id": [500, 64, 37.625], "rare": {"rows": 200, "dim": 16, "pooling_factor": 0.3}}',
        "- {name: user id, rows: 500, dim: 64, bag: 37.625}\n- {table: rare, rows: 200, dim: 16, bag: 0.3}",
    ],
)
def test_tables_keep_their_names_and_fractional_bag_sizes(tensorbench, text):
    report = tensorbench.report("embed", f"--shapes={text}", "--dry-run")
    assert report["tables"]["shapes"]["rows"] == [[500, 64, 37.625, "user id"], [200, 16, 0.3, "rare"]]


def test_charts_tell_every_table_apart_by_name_or_number(embed):
    report = embed([["a", 5, 4], [5, 4], ["b", 5, 4], ["b", 5, 4], {"name": 1, "rows": 5, "dim": 4}])
    assert [table["table"] for table in rows(report, "tables")] == [0, 1, 2, 3, 4]
    assert [table["name"] for table in rows(report, "tables")] == [
        "a",
        1,
        "b (table 2)",
        "b (table 3)",
        "table 1",
    ]
    assert [chart["x"] for chart in report["charts"] if chart["table"] == "tables"] == ["name", "name"]


def test_the_text_of_the_windows_editor_keeps_names(tensorbench):
    report = tensorbench.report("embed", "--shapes", "500 64 ? user\n200 16 0.3 3d\n9 4", "--dry-run")
    assert report["tables"]["shapes"]["rows"] == [
        [500, 64, None, "user"],
        [200, 16, 0.3, "3d"],
        [9, 4, None, None],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no tables"),
        ("[]", "no tables"),
        ("[1460, 16]", "entry 1"),
        ("[[1460, 16], [0, 16]]", "entry 2: the number of rows is '0'"),
        ("[[1460, 16.5]]", "the width is '16.5'"),
        ("[[1460, 16, 0]]", "the bag size is '0'"),
        ("1460,16,nan", "the bag size is 'nan'"),
        ("rows;dim;bag\n1460;16;1,250", "thousands mark or a decimal mark"),
        ("rows,dim,bag\n1460,16,37,6", "line 2 has 4 cells"),
        ("[[1460, true]]", "the width is 'true'"),
        ("[[1e30, 16]]", "from 1 to 2147483647"),
        ('[{"rows": 5, "dim": 4, "bag_sise": 2}]', "bag_size"),
        ("[[1460, 16], [583", "line"),
        ("14o0,16\n583,16", "line 1"),
        ("14o0 16\n583 16", "line 1"),
        ("l460 16\n583 16", "line 1"),
        ("dimm,rowz\n16,1460", "Did you mean 'rows'?"),
        ("rows,dim\n10,131,227,16", "line 2 has 4 cells, and the header has 2"),
        ("rows,dim,notes\n1,460,16\n583,16,x", "line 2: '1,460' may be one number or two"),
        ("rows,dim,bag\n583,16\n1,460,16", "line 3: '1,460' may be"),
        ("rows,dim,bag\n1,024,16", "line 2: '1,024' may be"),
        ("rows dim\n10 131 227 16", "line 2 has 4 cells"),
        ("name,rows,dim,bag\na,583,16,\nb,1,460,16,", "line 3 has 5 cells"),
        ("num rows dim bag\n1460 16 3", "line 2 has 3 cells"),
        ("583,16\n100,460,16", "line 2 has 3 columns"),
        ("1,460,16", "line 1 has 3 columns"),
        ("1 024 16", "line 1 has 3 columns"),
        ("a,583,16\nb,,16,4", "line 2: the number of rows is missing"),
        ("rows (GB),dim\n10,16", "line 1: the unit in 'rows (GB)'"),
        ("rows,dim [bytes]\n10,64", "line 1: the unit in 'dim [bytes]'"),
        ("rows,dim\nmillions,floats\n10,16", "line 2"),
        ("Sizes in millions\nrows,dim\n10,16", "line 1 gives a unit"),
        ("rows (k);dim\n1.460;16", "line 2: '1.460k' may have a thousands mark"),
        ("vector,ids\n16,1460", "line 1: it is not clear which column is which"),
        ("vector ids\n16 1460", "line 1: it is not clear which column is which"),
        ("rows,size_mb\n1460,16", "'size_mb' is not a known name"),
        ("# dim,ids\n16,1460", "'ids' is not a known name"),
        ("name,rows,dim\na,5,8\n#clicks,1460,16", "line 3: '#clicks' may be a table's name or a comment"),
        ("a,5,8\nb,6,8\ntotal,1460,16", "line 3 may be a table or a total"),
        ('a,5,8\n"b,6,8\nc,7,8', "line 2: a quote is never closed"),
        ("```json\n[[1460, 16]]\n```\n", "Markdown fence"),
        ("shapes = [(1460, 16), (583, 32)]", "line 1"),
        ("1460x16", "line 1, '1460x16'"),
        ("[[1460, 16]]\n[[583, 32]]", "line 2"),
        ("- [1460, 16]\n---\n- [583, 32]", "line 3, '- [583, 32]': there is more after the end"),
        ('[{"rows": 5, "dim": 16, "num_rows": 7}]', "two keys give the number of rows"),
        ("rows,dim\n1460,16\n583\n", "line 3: the width is missing"),
        ("1460,16\n-583,16", "line 2"),
        ("1460,16\n583 16\n24,16", "line 2"),
        ("1.000;16", "thousands mark or a decimal mark"),
        ("id,size,breadth\n1,1460,16", "not clear which column is which"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "Git LFS"),
        ("PK\x03\x04", "Save the sheet as CSV"),
    ],
)
def test_a_fault_is_named_with_its_place(tensorbench, tmp_path, text, cause):
    (tmp_path / "shapes.txt").write_text(text)
    message = tensorbench.refusal("embed", "--shapes-file", tmp_path / "shapes.txt")
    assert "shapes.txt" in message and cause in message


def test_a_job_file_may_list_the_shapes(tensorbench, tmp_path):
    job = tmp_path / "job.yaml"
    job.write_text("tool: embed\nparameters:\n  dry_run: true\n  shapes:\n    - [1000, 16]\n    - [200, 8]\n")
    expected = tensorbench.report("embed", "--shapes", "1000,16\n200,8", "--dry-run")
    assert tensorbench.report("run", job)["tables"] == expected["tables"]


def test_edited_shapes_take_the_place_of_the_file(tensorbench, tmp_path):
    (tmp_path / "shapes.json").write_text("[[1, 4]]")
    report = tensorbench.report(
        "embed", "--shapes-file", tmp_path / "shapes.json", "--shapes", "7\t8\n", "--dry-run"
    )
    assert report["tables"]["shapes"]["rows"] == [[7, 8, None]]
