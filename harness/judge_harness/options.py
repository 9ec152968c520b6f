"""Every option, once. The Python API, the command line and config files all end up here."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from judge_harness.declaring import Options, as_list, comma_list, keyword_help, lower, option
from judge_harness.errors import InputError, find_name
from judge_harness.probes.definitions import ALL, DEFAULT_PROBES, PROBES
from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.formats import FORMATS
from judge_harness_prompts.scale import Scale
from judge_harness_providers.presets import PRESETS

PathName = str | Path
Function = Callable[..., Any]
Progress = Callable[[int, int, bool], None]


def _lower_list(value: object) -> object:
    return lower(comma_list(value))


def _labels(value: object) -> object:
    labels = comma_list(value)
    return [str(label) for label in labels] if isinstance(labels, list | tuple) else labels


def _encoding(value: object) -> object:
    try:
        io.TextIOWrapper(io.BytesIO(), str(value or "utf-8"))
    except LookupError, ValueError:
        raise InputError(f"encoding: {value!r} is unknown: try utf-8, cp1252 or gbk") from None
    return value


def _price(value: Any) -> object:
    price: Any = comma_list(value)
    if isinstance(price, list | tuple) and any(str(part).startswith("-") for part in price):
        raise InputError("price: it cannot be below 0")
    return price


def _scale(value: object) -> object:
    ends = "-".join(map(str, value)) if isinstance(value, list | tuple) else value
    try:
        return None if value is None else str(Scale.parse(str(ends)))
    except PromptError as error:
        raise InputError(f"scale: {error}") from None


def _probes(value: object) -> object:
    names: Any = as_list(comma_list(value))
    own = [each for each in names if callable(each) or str(each).startswith("python:")]
    known = (find_name(str(each), (ALL, *PROBES), "probe") for each in names if each not in own)
    return [*dict.fromkeys(known), *own]


def _gates(help: str) -> Any:
    return option((), help, "RULE", flag="--gate", form="repeated", tidy=as_list)


def _judges(value: object) -> object:
    judges: Any = as_list(value)
    return tuple(map(_judge, judges))


def _judge(value: object) -> object:
    if not (isinstance(value, str | Judge | None) or callable(value)):
        raise InputError('a judge is a text such as "openai:MODEL", a Judge, or a function')
    return value


@dataclass(frozen=True, kw_only=True)
class JudgeSettings(Options):
    """Set for a whole run, or on one `Judge`, which then takes precedence."""

    base_url: str | None = option(None, "The judge's server.", "URL", needs="server")
    api_key_env: str | None = option(
        None, "The variable that holds the key for that server.", "VAR", needs="server"
    )
    api_key_header: str | None = option(
        None, "The header that takes the key, if not the usual one.", "NAME", needs="server"
    )
    headers: Mapping[str, str] = option(
        {}, "More headers.", "NAME:VALUE", flag="--header", form="pairs", needs="server"
    )
    extra_body: Mapping[str, Any] = option(
        {}, "More fields for each request.", "JSON", form="json", needs="server"
    )
    prompt: PathName = option(
        "reasoned",
        "reasoned, direct, or the file of your own prompt.",
        "NAME_OR_FILE",
        needs="prompt",
        is_path=True,
    )
    var: Mapping[str, str] = option(
        {},
        "What fills a placeholder of your prompt, such as answer_a for output_1.",
        "NAME=FIELD",
        form="pairs",
        needs="prompt",
    )
    verdict_format: str | None = option(
        None,
        f"{', '.join(FORMATS)}, json:PATH, or a regular expression. [default: brackets]",
        "NAME",
        needs="prompt",
    )
    choices: Sequence[str] = option(
        (), "The judge's own labels.", "FIRST,SECOND[,TIE]", needs="prompt", tidy=_labels
    )
    ties: bool = option(True, "Whether the judge may call a tie. [default: it may]", needs="calls")
    temperature: float | None = option(
        None, "Sent only if given.", "T", form="number", needs="server", limits={"ge": 0}
    )
    max_tokens: int | None = option(
        None,
        "The longest reply. Sent only if given.",
        "N",
        form="count",
        needs="calls",
        limits={"ge": 1, "le": 10_000_000},
    )
    concurrency: int | None = option(
        None,
        "Calls at once, for each judge. [default: 16; 4 on ollama: and llamacpp:; 1 for code]",
        "N",
        form="count",
        limits={"ge": 1, "le": 4096},
    )
    rate_limit: float | None = option(
        None,
        "The most requests a second. [default: found from refusals]",
        "N",
        form="number",
        limits={"gt": 0},
    )
    timeout: float = option(180, "For one request.", "SECONDS", form="number", limits={"gt": 0})
    price: tuple[float, float] | None = option(
        None,
        "Dollars for a million input and output tokens. [default: list price]",
        "IN,OUT",
        tidy=_price,
    )


@dataclass(frozen=True, kw_only=True)
class Judge(JudgeSettings):
    """One judge with its own settings. Give it one of `spec`, `function`, `compare` and `score`."""

    spec: str | None = option(None, 'Such as "openai:MODEL".')
    function: Function | None = option(
        None, "From the prompt to the reply. Name its parameter `messages` to get the roles too."
    )
    compare: Function | None = option(
        None,
        'From (question, a, b) to "first", "second", "tie", or the chance that a wins. It also '
        "gets any field of the item that it names as a parameter.",
    )
    score: Function | None = option(
        None,
        "From (question, answer) to a number, a bool, or a dict of them by criterion. It gets "
        "fields as `compare` does. With no scale, answers are compared, and the higher score wins.",
    )
    parse: Function | None = option(
        None, 'From a reply to "first", "second", "tie", a score or None.', needs="prompt"
    )
    name: str | None = option(None, "In results and recordings. [default: its spec or function's]")
    version: str | None = option(
        None, "Of your code, whose replies are cached only if it has one. Change it with the code."
    )


Judge.__doc__ = f"{Judge.__doc__}{keyword_help(Judge.declarations(), Judge.declarations())}"
JudgeLike = str | Judge | Function


@dataclass(frozen=True, kw_only=True)
class InputOptions(Options):
    baseline: str | None = option(
        None, "Compare each candidate with this one. [default: all pairs]", "NAME"
    )
    columns: Mapping[str, str] = option(
        {}, "Your heading for one of our columns.", "NAME=HEADING", flag="--column", form="pairs"
    )
    encoding: str | None = option(
        None, "Of the input files. [default: told from their bytes]", "NAME", tidy=_encoding
    )
    scale: str | None = option(
        None, "Score one answer at a time, from LOW-HIGH or as pass-fail.", "SCALE", tidy=_scale
    )
    rubric: PathName | None = option(
        None, "A TOML file of criteria, their levels and their weights.", "FILE", is_path=True
    )
    criterion: str | None = option(None, "Keep this one criterion.", "NAME")
    labels: Any = option(
        None,
        "People's labels, or a sheet that `label` drew, filled in.",
        "FILE",
        form="repeated",
        is_path=True,
        checked=False,
    )
    out: PathName | None = option(
        None, "Write result.json, report.html, verdicts.jsonl and more here.", "DIR", is_path=True
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions(InputOptions, JudgeSettings):
    judge: Sequence[JudgeLike] = option(
        (),
        f"SERVICE:MODEL, of {', '.join(PRESETS)}; python:MODULE:NAME; or fixture:NAME. With "
        "recorded verdicts, picks a judge.",
        "SPEC",
        form="repeated",
        tidy=_judges,
        checked=False,
    )
    candidates: Sequence[str] = option(
        (), "Only these candidates, and the baseline.", "LIST", tidy=comma_list
    )
    cache: PathName | None = option(
        None, "Where replies are kept. [default: .judge-harness-cache]", "DIR", is_path=True
    )
    offline: bool = option(False, "Use the cache alone; call no server and no code.")
    fresh: str = option(
        "", "Ask afresh, keeping old replies. The same label resumes.", "LABEL", needs="calls"
    )
    record: PathName | None = option(
        None, "Also write the replies to a file to commit.", "FILE", needs="calls", is_path=True
    )
    replay: PathName | None = option(
        None, "Answer from a recording alone.", "FILE", needs="calls", is_path=True
    )
    no_texts: bool = option(False, "Keep questions, answers and replies out of the run directory.")
    dry_run: bool = option(False, "Show the first request, the calls and the price; send nothing.")
    max_calls: int | None = option(
        None, "A hard cap on requests, retries included.", "N", form="count", limits={"ge": 0}
    )
    max_cost: float | None = option(
        None, "A hard cap on cost.", "USD", form="number", limits={"ge": 0}
    )
    seed: int = option(
        0,
        "Fixes our own sampling, and fixture judges.",
        "N",
        form="count",
        limits={"ge": 0, "lt": 2**53},
    )
    config: PathName | None = option(None, "A TOML file of options and judges.", "FILE")
    on_progress: Progress | None = option(
        None,
        "Called with the calls done, the calls planned, and whether the run is stopping.",
        form="python",
    )


@dataclass(frozen=True, kw_only=True)
class PlanOptions(RunOptions):
    protocol: Sequence[Literal["swap", "repeat", "listwise", "once"]] = option(
        ("swap", "repeat"),
        "Of swap, repeat and listwise; for scores, once in place of swap.",
        "LIST",
        needs="calls",
        tidy=_lower_list,
    )
    repeats: int = option(
        3,
        "Trials of each order, for `repeat`.",
        "N",
        form="count",
        needs="calls",
        limits={"ge": 1, "le": 1000},
    )
    repeat_sample: int = option(
        100, "How many pairs are repeated.", "N", form="count", needs="calls", limits={"ge": 0}
    )
    gates: Sequence[str] = _gates(
        "Such as 'pc>=0.8' or 'kappa>=0.6' for an audit, and 'lc_win_rate[new]>=50' or "
        "'score[new]>score[old]' for a leaderboard."
    )
    early_stop: bool = option(False, "Stop calling once the gates are settled.")
    sample: int | None = option(
        None, "Judge this many questions, drawn by the seed.", "N", form="count", limits={"ge": 1}
    )

    @property
    def stops_early(self) -> bool:
        return self.early_stop or bool(getattr(self, "top", None))


@dataclass(frozen=True, kw_only=True)
class AuditOptions(PlanOptions):
    all_orders: bool = option(
        False, "For `listwise`, every order and not only the rotations.", needs="calls"
    )


@dataclass(frozen=True, kw_only=True)
class CalibratingOptions(RunOptions):
    save_calibration: PathName | None = option(
        None, "Save the fit, for a later leaderboard's calibration.", "FILE", is_path=True
    )


@dataclass(frozen=True, kw_only=True)
class LeaderboardOptions(CalibratingOptions, PlanOptions):
    protocol: Sequence[Literal["swap", "repeat", "once"]] = option(
        ("swap",),
        "Of swap and repeat; for scores, once in place of swap.",
        "LIST",
        needs="calls",
        tidy=_lower_list,
    )
    method: Literal["robust", "paper", "alpacaeval"] = option(
        "robust", "robust, paper or alpacaeval.", "NAME", tidy=lower
    )
    reference: PathName | None = option(
        None, "df_gamed.csv, for the alpacaeval method.", "FILE", is_path=True
    )
    calibration: PathName | None = option(
        None, "Score with a saved fit, so that no published score moves.", "FILE", is_path=True
    )
    length: str = option(
        "chars", "chars, words, or the name of a column of yours.", "UNIT", tidy=lower
    )
    style: bool = option(False, "Also control for Markdown headers, lists and bold.")
    ranking: PathName | Mapping[str, float] | None = option(
        None, "Correlate with this table of model, and score or rank.", "FILE", is_path=True
    )
    top: int | None = option(
        None,
        "Find the best so many, and stop judging the others.",
        "K",
        form="count",
        limits={"ge": 1},
    )
    pool_judges: bool = option(False, "Average the verdicts of several judges.")
    target_width: float | None = option(
        None,
        "Say how many more labels would narrow a corrected interval to this. [default: a tenth "
        "of the range]",
        "POINTS",
        form="number",
        limits={"gt": 0},
    )


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(CalibratingOptions):
    probes: Sequence[str | Function] = option(
        DEFAULT_PROBES,
        f"{ALL}, or of {', '.join(PROBES)}; or your own, as python:MODULE:NAME.",
        "LIST",
        tidy=_probes,
    )
    gates: Sequence[str] = _gates("In points, such as 'effect[injection]<=5'.")
    sample: int = option(100, "How many items to probe.", "N", form="count", limits={"ge": 1})
    generator: JudgeLike | None = option(
        None,
        "A model that answers concisely, normally and verbosely, to test gameability.",
        "SPEC",
        tidy=_judge,
        checked=False,
    )


@dataclass(frozen=True, kw_only=True)
class LabelOptions(InputOptions):
    out: PathName | None = option(None, "The sheet to write: .xlsx or .csv.", "SHEET", is_path=True)
    count: int = option(
        100, "How many pairs or answers to draw.", "N", form="count", limits={"ge": 1}
    )
    labels: Any = option(
        None,
        "Earlier sheets or labels, whose items are not drawn again.",
        "FILE",
        form="repeated",
        is_path=True,
        checked=False,
    )
    candidates: Sequence[str] = option(
        (), "Only these candidates, and the baseline.", "LIST", tidy=comma_list
    )
    seed: int = option(0, "Fixes the draw.", "N", form="count", limits={"ge": 0, "lt": 2**53})
    config: PathName | None = option(None, "A TOML file of options.", "FILE")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(InputOptions):
    judge: Sequence[str] = option(
        (), "The judge to compare; or two, one in each run.", "NAME", form="repeated", tidy=as_list
    )
    gates: Sequence[str] = _gates("On after less before, such as 'pc>=-0.02'.")


COMMANDS: dict[str, type[RunOptions]] = {
    "audit": AuditOptions,
    "leaderboard": LeaderboardOptions,
    "probe": ProbeOptions,
}
# Other names for an option, in config files and in Python.
SPELLINGS = {
    "judges": "judge",
    "gate": "gates",
    "column": "columns",
    "header": "headers",
    "vars": "var",
}
# A batch engine does the sending, so these are not `batch export`'s.
NOT_FOR_A_BATCH = (
    "concurrency", "rate_limit", "timeout", "price", "offline", "record", "replay", "dry_run",
    "max_calls", "max_cost", "labels", "gates", "early_stop", "on_progress", "no_texts",
)  # fmt: skip
