import contextlib
import csv
import gzip
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import judge_harness as jh
from judge_harness.readers import spool
from judge_harness.readers.files import cells
from judge_harness.readers.files.text import MIB
from judge_harness.readers.layouts.catalogue import LAYOUTS
from judge_harness.readers.load import load
from tests.support import items, run, run_process, swap, write_lines

LONG = "caf\u00e9 \u201cso\u201d, then;\n" * 12_000


TABLES = {
    "wide": [
        ["item", "question", "Zo\u00eb", "y"],
        ["007", "Why, then?", "NA", LONG],
        ["7", "Q; R", "null", '"1,5"'],
    ],
    "long": [
        ["item", "question", "model", "answer"],
        ["007", "Q", "Zo\u00eb", "NA"],
        ["007", "Q", "y", LONG],
    ],
    "verdicts": [
        ["item", "first", "second", "verdict", "len_first", "len_second"],
        ["007", "Zo\u00eb", "NA", "first", 1200, 30],
        ["007", "NA", "Zo\u00eb", "second", 30, 1200],
        ["7", "NA", "Zo\u00eb", "", 1, 2],
    ],
    "preferences": [
        ["model", "baseline", "item", "preference", "len_model", "len_baseline"],
        ["Zo\u00eb", "NA", "007", 0.25, 1200, 30],
        ["Zo\u00eb", "NA", "7", 0.5, 10, 30],
    ],
}


def delimited(rows, mark=",", ending="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=mark, lineterminator=ending, **options).writerows(rows)
    return text.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def json_lines(rows):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records(rows))


def german(rows):
    def spelt(cell):
        return cell if isinstance(cell, str) else f"{cell:,}".translate(str.maketrans(",.", ".,"))

    return delimited([map(spelt, row) for row in rows], ";", "\r\n").encode("cp1252")


def shouted(rows):
    return [
        [
            name if name in ("Zo\u00eb", "y") else f" {name.upper().replace('_', ' ')} "
            for name in rows[0]
        ],
        *rows[1:],
    ]


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in (["Our results"], [], *rows):
        sheet.append([None, *(cell[:30_000] if isinstance(cell, str) else cell for cell in row)])
    book.save(content)
    return content.getvalue()


SAVED_AS = {
    "bom": lambda rows: delimited(rows).encode("utf-8-sig"),
    "excel unicode text": lambda rows: delimited(rows, "\t", "\r\n").encode("utf-16"),
    "german excel": german,
    "sep line": lambda rows: ("sep=;\n" + delimited(rows, ";")).encode(),
    "all quoted": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL).encode(),
    "header case": lambda rows: delimited(shouted(rows)).encode(),
    "title and empty rows": lambda rows: (
        'Results, "final\n\n' + delimited([rows[0], [], *rows[1:], [""] * 4, [" "]])
    ).encode(),
    "trailing separators": lambda rows: delimited([[*row, "", ""] for row in rows]).encode(),
    "two exports joined": lambda rows: delimited([*rows[:2], rows[0], *rows[2:]]).encode(),
    "gzip": lambda rows: gzip.compress(delimited(rows).encode()),
    "json lines": lambda rows: json_lines(rows).replace("}\n", "}\r\n\r\n").encode("utf-8-sig"),
    "json lines in utf-16": lambda rows: json_lines(shouted(rows)).encode("utf-16"),
    "json in windows-1252": lambda rows: json.dumps(
        records(rows), indent=2, ensure_ascii=False
    ).encode("cp1252"),
    "parquet": lambda rows: pd.DataFrame(records(rows)).to_parquet(),
    "xlsx": workbook,
}


def meaning(content):
    Path("data").write_bytes(content)
    loaded = load("data")
    if loaded.verdicts is None:
        return loaded.items_to_judge(None)[0]
    return loaded.verdicts.table.items, jh.leaderboard("data").models, jh.audit("data").judges


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", TABLES)
def test_every_form_means_the_same(name, form):
    rows = TABLES[name]
    if form == "xlsx":  # A spreadsheet's cell holds no more.
        rows = [[cell[:30_000] if isinstance(cell, str) else cell for cell in row] for row in rows]
    assert meaning(SAVED_AS[form](rows)) == meaning(delimited(rows).encode())


def test_ids_and_answers_stay_as_typed():
    first, second = meaning(delimited(TABLES["wide"]).encode())
    assert (first.item, first.answers) == ("007", {"Zo\u00eb": ("NA",), "y": (LONG,)})
    assert (second.item, second.answers["Zo\u00eb"]) == ("7", ("null",))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_config_files_as_saved(encoding):
    text = (
        'Protocol = "Swap"\r\n\r\n[[Judges]]\r\nname = "Zo\u00eb"\r\nspec = '
        '"fixture:first"\r\n[audit]\r\nmax-calls = 4\r\n'
    )
    Path("run.toml").write_bytes(text.encode(encoding))
    result = jh.audit(items(3), config="run.toml")
    assert (list(result.judges), result.calls.planned, result.calls.sent) == (["Zo\u00eb"], 6, 4)
    assert jh.leaderboard(items(3), config="run.toml").exit_code == 0


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234", 1234),
        ("1.234.567", 1234567),
        ("1\xa0234", 1234),
        ("12.0", 12),
        ("1.234,5", 1234.5),
    ],
)
def test_counts(text, value):
    assert cells.count(text) == value


ITEM = '{"item": 1, "question": "Q", "answers": {"alpha": "A", "beta": "B"}}\n'


VERDICTS = "item,first,second,verdict\n1,x,y,first\n"


@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        (ITEM + ITEM.replace('"B"', '"C"'), [], ["line 2", "'beta' conflicts", "line 1"]),
        (ITEM.replace("beta", "alpha"), [], ["line 1", "'alpha' has two values"]),
        (
            ITEM + ITEM.replace("1", "2").replace(', "beta": "B"', ""),
            [],
            ["line 2", "too few candidates"],
        ),
        (ITEM.replace(', "beta": "B"', ""), [], ["line 1", "too few candidates"]),
        (ITEM.replace('"A"', '["A", "A2"]'), [], ["line 1", "1 turns"]),
        (ITEM.replace("}}", '}, "gold": "gamma"}'), [], ["line 1", "gold"]),
        (ITEM + "\n" + ITEM[:30] + "\n" + ITEM, [], ["line 3", "not valid JSON"]),
        (f"[{ITEM}", [], ["line 2", "ends before"]),
        (ITEM + "7\n", [], ["line 2", "expected an object"]),
        (ITEM, ["--baseline", "alpah"], ["Did you mean 'alpha'"]),
        (VERDICTS + "1,x,y,second\n", None, ["line 2", "line 3", "conflicts"]),
        (VERDICTS + '"2\n",x,y,tie\n\n3,x,y,maybe\n', None, ["line 6", "'maybe' is unknown"]),
        (VERDICTS + "2,x,x,tie\n", None, ["line 3", "same candidate"]),
        (VERDICTS + "2,x\n", None, ["line 3", "2 cells"]),
        (VERDICTS + '2,x,y,"tie\n', None, ["line 3", "never closed"]),
        ("item,first,Verdict,second,verdict\n1,x,tie,y,tie\n", None, ["line 1", "appears twice"]),
        (
            "model,baseline,item,preference\nm,b,1,0.5\nm,b,2,1.7\n",
            None,
            ["line 3", "out of the range"],
        ),
        ("model,baseline,item,preference\nm,b,1,0,5\n", None, ["line 2", "5 cells"]),
        ("item,question,first,second,winner\n1,Q,x,y,x\n", [], ["no known layout"]),
        ("# my items\n" + ITEM, [], ["line 1", "not valid JSON"]),
        (
            "question,x,y,Seen\n" + "".join(f"Q{i},a{i},b{i},yes\n" for i in range(5)),
            [],
            ["'Seen'", "--candidates"],
        ),
        ("", None, ["empty"]),
        ("item,first,second,verdict\n", None, ["no rows"]),
    ],
)
def test_wrong_input_is_refused_with_its_place(server, content, flags, expected):
    Path("input.txt").write_text(content)
    done = run("audit", "input.txt", *([] if flags is None else server.flags + flags))
    assert (done.exit_code, done.stdout, server.requests) == (2, "", [])
    assert all(part in done.stderr for part in ["input.txt", *expected]), done.stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "seed = 1\nconcurency = 4",
            "line 2: unknown key 'concurency'. Did you mean 'concurrency'",
        ),
        (
            '[[judges]]\nspec = "fixture:fair"\napi_key = "sk-secret"',
            "line 3: unknown key 'api_key'",
        ),
        ("\nrepeats = 0", "line 2: repeats"),
        ("seed = ", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_wrong_config_is_refused(text, expected):
    Path("run.toml").write_text(text)
    done = run("audit", write_lines("items.jsonl", items()), "--config", "run.toml")
    assert (
        done.exit_code == 2
        and "run.toml" in done.stderr
        and expected in done.stderr
        and "sk-secret" not in done.stderr
    )


def test_exact_duplicates_count_once():
    result = jh.audit(swap(1, "first", "second") * 2)
    assert result.calls.used == 2 and "count once" in result.notes[0]


def far_cell():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(content)
    return content.getvalue()


def swollen_workbook():
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        member.writelines([b" " * MIB] * 513)
    return content.getvalue()


PAST_LIMITS = {
    "unpacked size": lambda: gzip.compress(b" " * MIB) * 2000,
    "json record": lambda: gzip.compress(b'{"a": "') + gzip.compress(b"x" * MIB) * 900,
    "csv record": lambda: gzip.compress(VERDICTS.encode()) + gzip.compress(b"x," * MIB) * 400,
    "deep": lambda: b'{"a":' * 101 + b"1" + b"}" * 101,
    "very deep": lambda: b'{"a":' + b"[" * 1_000_000,
    "far cell": far_cell,
    "swollen workbook": swollen_workbook,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_LIMITS)
def test_input_past_a_limit_is_refused_under_a_memory_cap(name):
    resource = pytest.importorskip("resource")
    Path("data").write_bytes(PAST_LIMITS[name]())
    done = run_process(
        "audit",
        "data",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (500 * MIB,) * 2),
    )
    assert done.returncode == 2 and "limit of" in done.stderr, done.stderr


def survives(data):
    for job in (jh.audit, jh.leaderboard):
        with contextlib.suppress(jh.InputError):
            result = job(data, **({"judge": "fixture:coin"} if load(data).verdicts is None else {}))
            assert result.exit_code in (0, 4) and str(result)
            result.save("run")


@pytest.mark.slow
@given(
    st.sampled_from(["wide", "verdicts", "preferences"]), st.sampled_from(list(SAVED_AS)), st.data()
)
def test_damaged_files_never_crash(name, form, data):
    rows = [[cell[:20] if isinstance(cell, str) else cell for cell in row] for row in TABLES[name]]
    content = bytearray(SAVED_AS[form](rows))
    for at, junk in data.draw(
        st.lists(st.tuples(st.integers(0, 10_000), st.binary(max_size=3)), max_size=3)
    ):
        content[at % len(content) : at % len(content) + 1] = junk
    Path("data").write_bytes(content)
    survives("data")


WORDS = st.sampled_from(
    ["x", "y", "first", "tie", "A>B", "model_a", "model_1", "", "1", "slot 3", "\ud800"]
)


KEYS = st.sampled_from(
    [
        "x",
        "y",
        "role",
        "content",
        "turns",
        "score",
        "decision",
        "judgment",
        "swap = False",
        "winner",
    ]
)


VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


OPTIONAL = [
    "judge",
    "task",
    "gold",
    "trial",
    "len_first",
    "len_model",
    "p_second",
    "status",
    "question",
    "reply",
    "cluster",
    "x",
    "y",
]


@pytest.mark.slow
@pytest.mark.parametrize("needs", sorted({layout.needs for layout in LAYOUTS}))
@given(data=st.data())
def test_odd_records_never_crash(needs, data):
    record = st.fixed_dictionaries(
        dict.fromkeys(needs.split(), WORDS | VALUES),
        optional={name: WORDS | VALUES for name in OPTIONAL if name not in needs.split()},
    )
    survives(data.draw(st.lists(record, min_size=1, max_size=2)))


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), min_size=1),
        min_size=2,
        max_size=2,
    )
)
def test_any_answer_survives_a_round_trip(answers):
    rows = [["item", "question", "x", "y"], ["1", "Q", *answers]]
    for content in (delimited(rows), json_lines(rows)):
        (item,) = meaning(content.encode())
        assert [turns[0] for turns in item.answers.values()] == answers


def test_answers_kept_on_disk_give_the_same_result(monkeypatch):
    in_memory = jh.audit(items(20, "xyz"), judge="fixture:biased", candidates="x,z")
    monkeypatch.setattr(spool, "IN_MEMORY", 100)
    on_disk = jh.audit(items(20, "xyz"), judge="fixture:biased", candidates="x,z")
    assert (on_disk.judges, on_disk.calls.sent) == (in_memory.judges, 0)
