"""Adapters from other tools' judgments onto our verdict columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from judge_harness.errors import shown
from judge_harness.items import MEASURES, Turns, measure
from judge_harness.readers.files import cells
from judge_harness.readers.files.rows import Record, Rows
from judge_harness.readers.layouts import chat, spellings
from judge_harness.readers.layouts.answers import judgebench_gold, llmbar_gold
from judge_harness.readers.layouts.context import Context
from judge_harness.readers.names import Memo

_DECISIVE = 3  # Arena-Hard's weight for `>>`.
Sides = tuple[Turns | None, Turns | None]


@lru_cache(maxsize=256)
def _as_slots(column: str) -> str:
    """`len_model` becomes `len_second`, and `baseline` becomes `first`."""
    measure_name, _, side = column.rpartition("_")
    slot = {"baseline": "first", "model": "second"}.get(side)
    return f"{measure_name}_{slot}".lstrip("_") if slot else column


def recorded(rows: Rows, context: Context) -> Rows:
    """Our own layout. Only a block with other spellings than ours is read row by row."""
    choices, given = context.wanted.choices, rows.columns["verdict"]
    ours = (*spellings.SLOTS, "", None)
    if not choices and sum(map(given.count, ours)) == len(given):
        return rows

    def respelt(record: Record, _: None) -> Any:
        if record.get("order") or cells.name(record["verdict"]).lower().startswith("slot "):
            return record["verdict"]
        return spellings.verdict(record["verdict"], (record["first"], record["second"]), choices)

    verdicts = [verdict for _, verdict in rows.adapt(respelt, None, "recorded verdicts")]
    return replace(rows, columns={**rows.columns, "verdict": verdicts})


def preferences(rows: Rows, context: Context) -> Rows:
    ignored = ("verdict", "first", "second", "order")
    columns = {_as_slots(name): each for name, each in rows.columns.items() if name not in ignored}
    return replace(rows, columns=columns)


def _verdict(value: Any, meanings: Mapping[str, str]) -> str | None:
    word = cells.name(value).lower()
    if cells.blank(value) or word == "error":
        return None
    if word not in meanings:
        raise ValueError(
            f"the verdict {shown(value)} is unknown: expected one of {', '.join(meanings)}"
        )
    return meanings[word]


def one_call(
    shared: Record, names: tuple[Any, Any], answers: Sides, swapped: bool = False, **own: Any
) -> Record:
    """One call, with `names` and `answers` given in the order of the unswapped call."""
    call = shared | own
    for side, index in (("first", int(swapped)), ("second", int(not swapped))):
        call[side] = names[index]
        if (turns := answers[index]) is not None:
            call |= {f"{name}_{side}": n for name, n in zip(MEASURES, measure(turns), strict=True)}
    return call


def _texts(record: Record, *columns: str) -> Sides:
    first, second = ((cells.text(record[column]),) for column in columns)
    return first, second


def measured(
    answers: Sequence[Turns | None], slot: str, stated: Mapping[str, Sequence[Any]] | None = None
) -> dict[str, Sequence[Any]]:
    """A slot's columns of measures. Where there is no answer, what was `stated` stands."""
    names = [f"{name}_{slot}" for name in MEASURES]
    figures = {each: measure(each) for each in set(answers) if each is not None}
    if not figures:
        return {}
    blank = [(stated or {}).get(name) or [None] * len(answers) for name in names]
    rows = map(figures.get, answers, zip(*blank, strict=True), strict=True)  # type: ignore[arg-type]
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def _preference(cell: Any) -> float | None:
    """The scale runs from 1, the baseline wins, to 2. Old files have 0 for a tie, -1 for none."""
    value = cell if isinstance(cell, float) else cells.number(cell)
    if value not in (0, -1) and (value < 1 or value > 2):
        raise ValueError(f"{value:g} is out of AlpacaEval's range of 1 to 2")
    return None if value == -1 else 0.5 if value == 0 else value - 1


def alpacaeval(rows: Rows, context: Context) -> Rows:
    given, questions = rows.columns, rows.convert("question", cells.text)
    ids = {question: cells.id_from(question) for question in set(questions) if question}
    unnamed = {"first": context.wanted.baseline or "baseline", "second": context.name_from_file}
    columns = dict(rows.only("judge", "task").columns)
    stated_ids = given.get("item") or [None] * len(rows)
    columns["item"] = list(map(ids.get, questions, stated_ids, strict=True))
    columns["len_question"] = list(map(len, questions))
    columns["preference"] = rows.convert("preference", _preference)
    for number, slot in enumerate(unnamed, 1):
        names = given.get(f"generator_{number}") or [None] * len(rows)
        columns[slot] = [name or unnamed[slot] for name in names]
        columns |= measured(list(zip(rows.convert(f"output_{number}", cells.text))), slot)
    return replace(rows, columns=columns, separator="")


def llmbar(record: Record, context: Context) -> list[Record]:
    """Its winner is the output's own number, in both orders. Only the path names the judge."""
    question, answers = cells.text(record["question"]), _texts(record, "output_1", "output_2")
    folders = context.path.absolute().parts[:-1]
    standard = context.name_from_file == "result"
    shared = {
        "judge": "/".join(folders[-2:]) if standard else context.name_from_file,
        "item": cells.id_from(question, *(turns[0] for turns in answers if turns)),
        "cluster": cells.id_from(question),
        "task": folders[-4] if folders[-3:-2] == ("evaluators",) else None,
        "gold": llmbar_gold(record),
        "len_question": len(question),
    }
    final = [step for step in record["results"] if "swap = False" in step][-1]
    games = final["swap = False"], final["swap = True"]
    # Its rating judges see one answer at a time, and it stores equal scores as opposite winners.
    rated = not any(game.get("completion") for game in games)
    tied = rated and {cells.name(game.get("winner")) for game in games} == {"1", "2"}
    calls = []
    for swapped in (False, True):
        game = final[f"swap = {swapped}"]
        slots = dict(zip("21" if swapped else "12", ("first", "second"), strict=True))
        reply = (game.get("completion") or [None])[0]
        verdict = "tie" if tied else _verdict(game.get("winner"), slots)
        calls.append(
            one_call(
                shared, ("output_1", "output_2"), answers, swapped, verdict=verdict, reply=reply
            )
        )
    return calls


def judgebench(record: Record, context: Context) -> list[Record]:
    """The second judgment saw the answers swapped; its decision speaks of the slots it saw."""
    games = [game or {} for game in record["judgments"][:2]]
    details = [game.get("judgment") or {} for game in games]
    # A record whose calls both failed names no model, so it takes the one that its file names.
    every_game = (
        game for each in (games, *context.rows.columns["judgments"]) for game in each if game
    )
    model = next(
        (
            found
            for game in every_game
            if (found := (game.get("judgment") or {}).get("judge_model"))
        ),
        "",
    )
    shared = {
        "judge": f"{model.rpartition('/')[2]}/{record.get('judge_name') or 'judge'}",
        "item": record["item"],
        "task": record.get("source"),
        "gold": judgebench_gold(record),
        "len_question": len(cells.text(record.get("question"))),
    }
    answers = _texts(record, "response_a", "response_b")
    return [
        one_call(
            shared,
            ("response_A", "response_B"),
            answers,
            bool(index),
            verdict=spellings.verdict(game.get("decision")),
            reply=details[index].get("response") or None,
        )
        for index, game in enumerate(games)
    ]


def quoted_answer(prompt: Any, letter: str = "") -> Turns | None:
    """MT-Bench and Arena-Hard keep the answers only inside the judge's prompt."""
    text = chat.content(prompt[-1] if chat.is_chat(prompt) else prompt)
    for name in [f"Assistant {letter}"] if letter else ["Assistant", "Assistant A"]:
        _, opened, rest = text.partition(f"The Start of {name}'s ")
        inside, closed, _ = rest.partition(f"The End of {name}'s ")
        if opened and closed:
            body = inside.partition("\n")[2].rpartition("\n")[0]
            turns = body.split(f"### {name}:\n")[1:]
            return tuple(turn.partition("\n\n### User:")[0].strip() for turn in turns) or (body,)
    return None


def _quoted_answers(prompt: Any) -> Sides:
    return quoted_answer(prompt, "A"), quoted_answer(prompt, "B")


def turn_item(record: Record) -> Record:
    question, turn = cells.name(record["item"]), cells.name(record.get("turn"))
    return {"item": _item_of(question, turn), "cluster": question}


def turn_items(rows: Rows) -> dict[str, Sequence[Any]]:
    name = Memo(cells.name).__getitem__
    questions = rows.convert("item", name)
    turns = rows.convert("turn", name) if "turn" in rows.columns else [""] * len(rows)
    return {"item": list(map(_item_of, questions, turns, strict=True)), "cluster": questions}


def _item_of(question: str, turn: str) -> str:
    return question if turn in ("", "1") else f"{question}, turn {turn}"


def judge_of(record: Record) -> Any:
    """MT-Bench lists the model and the prompt. Its prompts vary by question, not by judge."""
    judge = record.get("judge")
    return next(iter(judge), None) if isinstance(judge, list) else judge


def mt_bench(rows: Rows, context: Context) -> Rows:
    """Each row is two calls, and the second saw the answers swapped."""
    given = rows.columns
    shared = turn_items(rows)
    shared["judge"] = [
        judge_of({"judge": each}) for each in given.get("judge") or [None] * len(rows)
    ]
    shared["task"] = given.get("task") or [None] * len(rows)
    # Its script appends, also on a rerun.
    shared["made_at"] = [each or 0 for each in given.get("tstamp") or [0] * len(rows)]
    answers: list[Sequence[tuple[str, ...] | None]]
    if "answer_1" in given and "answer_2" in given:
        answers = [
            rows.convert(f"answer_{n}", lambda each: chat.answer_turns(each)[1]) for n in "12"
        ]
    else:
        prompts = "g1_user_prompt" in given
        answers = [
            rows.convert("g1_user_prompt", partial(quoted_answer, letter=x)) if prompts else []
            for x in "AB"
        ]
    figures = [measured(each, "") for each in answers]
    games = []
    for game, sides in (("g1", (0, 1)), ("g2", (1, 0))):
        if f"{game}_winner" in given:
            meanings = {
                f"model_{sides[0] + 1}": "first",
                f"model_{sides[1] + 1}": "second",
                "tie": "tie",
            }
            read = Memo(partial(_verdict, meanings=meanings)).__getitem__
            call = shared | {"verdict": rows.convert(f"{game}_winner", read)}
            call["reply"] = given.get(f"{game}_judgment") or [None] * len(rows)
            for slot, side in zip(("first", "second"), sides, strict=True):
                call[slot] = given[f"model_{side + 1}"]
                call |= {name + slot: values for name, values in figures[side].items()}
            games.append(call)
    nothing = [None] * len(rows)
    columns = {n: [v for game in games for v in game.get(n, nothing)] for n in set().union(*games)}
    return replace(rows, numbers=[*rows.numbers] * len(games), columns=columns, separator="")


def arena_hard(record: Record, context: Context) -> list[Record]:
    """The first game shows the baseline first. Version 0.1 does not record the baseline's name."""
    shared = {"item": record["item"], "judge": judge_of(record), "task": record.get("task")}
    names = (record.get("baseline") or context.wanted.baseline or "baseline", record["model"])
    context.baselines.add(cells.name(names[0]))
    if cells.name(names[0]).casefold() == cells.name(names[1]).casefold():
        return []
    games = [game or {} for game in record["games"][:2]]
    scores = [cells.name(game.get("score")) for game in games]
    verdicts = list(map(spellings.slot_spelt, scores))
    tally = context.arena_hard.setdefault(cells.name(names[1]), [0, 0])
    for score, verdict, own_slot in zip(scores, verdicts, ("second", "first"), strict=False):
        weight = 0 if verdict is None else _DECISIVE if ">>" in score or "<<" in score else 1
        tally[0] += weight * (0.5 if verdict == "tie" else verdict == own_slot)
        tally[1] += weight
    answers = _quoted_answers(games[0].get("user_prompt") or games[0].get("prompt"))
    return [
        one_call(
            shared,
            names,
            answers,
            bool(index),
            verdict=verdicts[index],
            reply=chat.content(game.get("judgment")) or None,
        )
        for index, game in enumerate(games)
    ]


def arena_hard_note(tallies: Mapping[str, list[float]]) -> str:
    rates = (f"{name} {won / games:.1%}" for name, (won, games) in sorted(tallies.items()) if games)
    return (
        f"Arena-Hard's >> counts as > in these figures. At its own weight of {_DECISIVE}, the win "
        f"rates are: {', '.join(rates)}."
    )
