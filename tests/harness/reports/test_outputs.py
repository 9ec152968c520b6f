import csv
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import judge_harness as jh
from benchmarks.length_worlds import simulated
from tests.support import ROOT, items, preferences, run, swap

HOSTILE = (
    '=1+1;@x "><img src=x onerror=alert(1)></script>\x1b[2J\x9b\u202e[bold]|[a](http://b.invalid)'
)


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found += [tag, *(name for name, _ in attributes)]


def hostile_results():
    data = [
        item | {"item": HOSTILE + item["item"], "question": HOSTILE}
        for item in items(25, (HOSTILE, "y", "z"), task=HOSTILE)
    ]
    judge = jh.Judge(name=HOSTILE, function=lambda prompt: f"{HOSTILE}\n[[A]]")
    yield jh.audit(
        data,
        judge=[judge, "fixture:fair"],
        protocol="swap,repeat,listwise",
        gates="pc>=0.5",
        out="audit",
    )
    yield jh.leaderboard(data, judge=judge, baseline="y", gates="lc_win_rate>=60", out="board")
    yield jh.probe(data, judge=judge, out="probe")
    yield jh.compare("audit", "board", out="compare")
    yield jh.audit(
        data[:1], judge=jh.Judge(name=HOSTILE, function=lambda prompt: HOSTILE), out="nothing"
    )


def test_hostile_text_stays_text_in_every_output(tmp_path):
    results = list(hostile_results())
    texts = [
        form for result in results for form in (str(result), result.to_json(), result._repr_html_())
    ]
    texts += [run("audit", "audit", "--baseline", "nobody").output, run("audit", "audit").output]
    texts += [
        path.read_text()
        for path in tmp_path.glob("*/**/*.*")
        if path.suffix in (".html", ".md", ".xml", ".csv")
    ]
    assert not any(character in text for text in texts for character in "\x1b\x9b\u202e")
    assert "[bold]" in str(results[0])
    for page in [
        *(path.read_text() for path in tmp_path.glob("*/report.html")),
        *(r._repr_html_() for r in results),
    ]:
        found = Tags(page).found
        assert found.count("script") <= 1 and not {"img", "onerror", "src"} & set(found)
    for path in tmp_path.glob("*/summary.md"):
        assert "<img" not in path.read_text() and "[a](" not in path.read_text()
    for path in tmp_path.glob("*/junit.xml"):
        assert ElementTree.parse(path).find(".//img") is None
    for path in tmp_path.glob("*/tables/*.csv"):
        cells = [
            part
            for row in csv.reader(path.read_text().splitlines())
            for cell in row
            for part in cell.split(";")
        ]
        assert not any(cell.startswith(("=", "@", "+")) for cell in cells), path


def test_the_report_for_100000_calls_is_under_5_mb():
    reply = "<\u5b57&\x1b" * 2000
    rows = [
        row
        for i in range(50_000)
        for row in swap(
            i // 25,
            "first",
            "first",
            "base",
            f"m{i % 25}",
            judge=f"j{i % 8}",
            task=f"t{i // 100}",
            reply=reply if i % 20 == 0 else "Why.",
        )
    ]
    assert len(jh.audit(rows).to_html().encode()) < 5_000_000


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, trouble = browser.new_page(), []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on(
            "request",
            lambda request: request.url.endswith("report.html") or trouble.append(request.url),
        )
        yield page
        browser.close()
    assert not trouble


CLASHES = """() => {
  const box = (label) => {
    const range = document.createRange();
    range.selectNodeContents(label);
    return [label.textContent, range.getBoundingClientRect()];
  };
  const overlap = (a, b) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
  const found = document.documentElement.scrollWidth > innerWidth ? ["the page is too wide"] : [];
  for (const chart of document.querySelectorAll("svg, .rows")) {
    const frame = (chart.matches("svg") ? chart : document.body).getBoundingClientRect();
    const labels = [...chart.querySelectorAll("text, .ticks span, .label, div.n")].map(box);
    labels.forEach(([text, a], index) => {
      if (a.left < frame.left - 1 || a.right > frame.right + 1) found.push(`${text} is cut off`);
      for (const [other, b] of labels.slice(0, index))
        if (overlap(a, b)) found.push(`${text} overlaps ${other}`);
    });
  }
  return found;
}"""


@pytest.mark.browser
def test_the_filter_works_on_hostile_text(page):
    list(hostile_results())
    page.goto(Path("audit/report.html").absolute().as_uri())
    cases, shown = page.locator("#flips .case:visible"), page.locator("#flips output")
    assert cases.count() == 75
    page.fill("#flips input", "Q24")
    assert (cases.count(), shown.inner_text()) == (3, "3 shown")


@pytest.mark.browser
def test_flips_lead_to_their_texts_and_are_filtered_by_task(page):
    rows = [row | {"task": ("math", "aftermath")[n % 2]} for n, row in enumerate(items(20))]
    jh.audit(rows, judge="fixture:first", out="run")
    jh.audit("run", out="again")
    page.goto(Path("again/report.html").absolute().as_uri())
    page.locator("a[href='#flips']").first.click()
    page.select_option("#flips select[data-facet=task]", "math")
    cases = page.locator("#flips .case:visible")
    assert cases.count() == 10
    cases.last.locator("summary").click()
    text, row = (
        cases.last.inner_text(),
        next(r for r in rows if r["question"] in cases.last.inner_text()),
    )
    assert all(answer in text for answer in row["answers"].values()) and text.count("[[A]]") == 2


def every_kind_of_report():
    examples = ROOT / "examples"
    sums, judge = examples / "sums.jsonl", "fixture:fair:noise=0.5,injection=0.5"
    labelled = {"scale": "pass-fail", "labels": examples / "sums_labels.csv"}
    yield jh.audit(sums, judge=[judge, "fixture:biased"], sample=40, out="before")
    yield jh.audit(sums, judge=judge, candidates="new", **labelled)
    yield jh.leaderboard(sums, judge=judge, **labelled)
    yield jh.probe(sums, judge=judge, probes="injection,padding")
    jh.audit(sums, judge="fixture:first", sample=40, out="after")
    yield jh.compare("before", "after", judge=[judge, "fixture:first"])


OVERFLOWING = """[...document.querySelectorAll("table:not(.heat)")]
  .filter((table) => table.scrollWidth > table.parentElement.clientWidth + 1).length"""
BRIGHTNESS = """["color", "backgroundColor"].map(
  (name) => +getComputedStyle(document.body)[name].match(/\\d+/)[0])"""


@pytest.mark.browser
def test_every_report_fits_a_phone_and_follows_dark_mode(page):
    page.set_viewport_size({"width": 360, "height": 800})
    page.emulate_media(color_scheme="dark")
    for result in every_kind_of_report():
        Path("report.html").write_text(result.to_html())
        page.goto(Path("report.html").absolute().as_uri())
        assert page.evaluate(CLASHES) == [] and page.evaluate(OVERFLOWING) == 0
        ink, paper = page.evaluate(BRIGHTNESS)
        assert ink > 200 and paper < 40
        targets = page.eval_on_selector_all("a[href^='#']", "all => all.map((a) => a.hash)")
        assert all(page.locator(target).count() == 1 for target in targets)


@pytest.mark.browser
@pytest.mark.parametrize(("judges", "models"), [(1, 1), (8, 38)])
def test_no_label_overlaps_or_is_cut_off(page, judges, models):
    panel = [f"fixture:biased:lean={index / 20},noise=0.2,length=0.1" for index in range(judges)]
    jh.audit(
        items(30, "xyz", task="all"), judge=panel, protocol="swap,repeat,listwise", out="audit"
    )
    names = [f"an-organisation/a-rather-long-model-name-{index}" for index in range(models)]
    jh.leaderboard(
        preferences(*simulated(np.random.default_rng(0), models, 100)[0], names),
        out="board",
    )
    for folder in ("audit", "board"):
        page.goto(Path(folder, "report.html").absolute().as_uri())
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(CLASHES) == []
