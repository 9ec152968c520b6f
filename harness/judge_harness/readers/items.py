"""Joins questions and answers, from any number of rows and files, into checked items."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from judge_harness.errors import InputError, find_name, listed, shown
from judge_harness.items import BACKGROUND, GOLD_TIE, Item, Turns
from judge_harness.readers.files import cells
from judge_harness.readers.layouts.spellings import slot_spelt
from judge_harness.readers.parts import Part
from judge_harness.readers.spool import Answers, Spool, encoded
from judge_harness_prompts.reasoning import without_reasoning

# These say which row it is, or how to answer or judge: with them, a question is still the same.
_NOT_OF_THE_QUESTION = {"item", "id", "question_id", "task", "gold", *BACKGROUND} - {"context"}


class ItemCollector:
    def __init__(self) -> None:
        self._parts: dict[str, Part] = {}
        self._without_id: list[Part] = []
        self._spool = Spool()
        self._with_reasoning = 0
        self._unshown_system_prompt_count = 0
        self._spellings: dict[str, str] = {}
        self._varying: dict[str, set[str]] = defaultdict(set)  # By field, the items.
        self._plain: dict[str, Turns] = {}  # By item, its question as a file of questions has it.
        self._wordings: dict[str, list[tuple[Part, InputError]]] = defaultdict(list)
        self._sources: dict[str, list[str]] = defaultdict(list)  # The items in each file.

    def __bool__(self) -> bool:
        return bool(self._parts or self._without_id)

    def add(self, part: Part, fields: dict[str, Any], source: str) -> None:
        spelt = {self._spellings.setdefault(cells.folded(n), n): a for n, a in part.answers.items()}
        if len(spelt) < len(part.answers):
            raise InputError(
                f"{part.place}: two candidates' names differ only in letter case or form"
            )
        part.answers = Answers(
            self._spool, {n: self._spool.put(self._said(a)) for n, a in spelt.items()}
        )
        part.errors = {
            self._spellings.setdefault(cells.folded(name), name): error
            for name, error in part.errors.items()
        }
        self._unshown_system_prompt_count += part.has_unshown_system_prompt
        self._keep_fields(part, fields)
        if not (part.item or part.question):
            raise InputError(f"{part.place}: the row has neither an item id nor a question")
        self._sources[source].append(part.item or part.question[0][:40])
        if part.item:
            self._merge(part)
        else:
            self._without_id.append(part)

    def _said(self, answer: Turns) -> Turns:
        said = tuple(map(without_reasoning, answer))
        if said != answer:
            self._with_reasoning += 1
        return said

    def _keep_fields(self, part: Part, fields: dict[str, Any]) -> None:
        part.fields = self._spool.put(dict(sorted(fields.items()))) if fields else None
        asked = {name: fields[name] for name in sorted(fields.keys() - _NOT_OF_THE_QUESTION)}
        part.sketch = cells.id_from(encoded(asked).decode()) if asked else ""

    def _fields(self, part: Part) -> dict[str, Any]:
        return {} if part.fields is None else dict(self._spool.get(part.fields))

    def _merge_fields(self, known: Part, part: Part) -> None:
        """A field that differs between an item's rows is an answer's, not the item's."""
        ours = self._fields(known)
        merged = dict(ours)
        for name, value in self._fields(part).items():
            if value == "" or known.item in self._varying.get(name, ()):
                continue
            if ours.get(name, "") in ("", value):
                merged[name] = value
            else:
                self._varying[name].add(known.item)
                del merged[name]
        if merged != ours:
            self._keep_fields(known, merged)

    def _merge(self, part: Part) -> None:
        known = self._parts.setdefault(part.item, part)
        if part.question and not (part.answers or part.errors):
            self._plain.setdefault(part.item, part.question)
        if known is part:
            return

        def conflict(what: str) -> InputError:
            return InputError(
                f"{part.place}: {what} conflicts with the duplicate of item {shown(part.item)} "
                f"at {known.place}"
            )

        if (
            part.question
            and known.question
            and cells.id_from(*part.question) != cells.id_from(*known.question)
        ):
            self._wordings[part.item].append((part, conflict("the question")))
        for name, answer in part.answers.items():
            if not _spooled(known).add(name, answer):
                raise conflict(f"the answer of {shown(name)}")
        for column in ("task", "gold", "reference", "cluster"):
            ours, theirs = getattr(known, column), getattr(part, column)
            if ours and theirs and str(ours).casefold() != str(theirs).casefold():
                raise conflict(f"the {column}")
            setattr(known, column, ours or theirs)
        known.question = known.question or part.question
        known.lengths |= part.lengths
        known.errors |= part.errors
        if part.fields is not None:
            self._merge_fields(known, part)

    def _join_on_questions(self) -> None:
        by_question: dict[str, list[str]] = defaultdict(list)
        for item, part in self._parts.items() if self._without_id else ():
            by_question[cells.id_from(*part.question)].append(item)
        asked = [cells.id_from(*part.question) for part in self._without_id]
        uses = Counter(
            (key, name)
            for key, p in zip(asked, self._without_id, strict=True)
            for name in (*p.answers, *p.errors)
        )
        sketches = defaultdict(set)
        for key, part in zip(asked, self._without_id, strict=True):
            sketches[key].add(part.sketch)
        for key, part in zip(asked, self._without_id, strict=True):
            if len(by_question[key]) > 1:
                raise InputError(
                    f"{part.place}: no id, and items {listed(by_question[key])} all ask this"
                )
            part.item = by_question[key][0] if by_question[key] else key
            repeated = any(uses[key, name] > 1 for name in (*part.answers, *part.errors))
            if repeated and len(sketches[key]) > 1:  # One question, about several documents.
                part.item = f"{key}-{part.sketch}"
            if repeated and part.whole:
                # Preference data asks one question many times, each with other answers.
                texts = (turn for _, answer in sorted(part.answers.items()) for turn in answer)
                stem = part.item if len(sketches[key]) > 1 else key
                part.item, part.cluster = f"{stem}-{cells.id_from(*texts)}", part.cluster or stem
            self._merge(part)

    def _settle_wordings(self) -> None:
        """An answer's file may hold the question inside its model's chat template."""
        for item, others in self._wordings.items():
            plain, known = self._plain.get(item), self._parts[item]
            for part, conflict in [*others, (known, others[0][1])]:
                wrapped = (
                    plain and (part.answers or part.errors) and plain[0].strip() in part.question[0]
                )
                if not (wrapped or part.question == plain):
                    raise conflict
            known.question = plain or known.question

    def _cluster(self, notes: list[str]) -> None:
        """Items that ask the same are not independent, unless a cluster column says so."""
        same: dict[str, list[Part]] = defaultdict(list)
        for part in self._parts.values():
            if part.question and not part.cluster:
                same[cells.id_from(*part.question, part.sketch)].append(part)
        shared = [parts for parts in same.values() if len(parts) > 1]
        for parts in shared:
            name = min(part.item for part in parts)
            for part in parts:
                part.cluster = name
        if shared:
            notes.append(
                f"{sum(map(len, shared)):,} items ask only {len(shared):,} distinct questions, "
                "and the intervals allow for that. A cluster column overrides it."
            )

    def _add_failed_answers(self) -> None:
        """Give each failed candidate an empty answer, so that its calls are planned and counted.

        An answer from another row, as in the log of a retry, takes precedence over a failure.
        """
        for part in self._parts.values():
            part.errors = {n: error for n, error in part.errors.items() if n not in part.answers}
            if part.errors and not part.answers:
                part.question = part.question or ("",)
            for name in part.errors:
                _spooled(part).add(name, ("",) * len(part.question))

    def close(self, notes: list[str]) -> None:
        """Call it once every part is added."""
        self._join_on_questions()
        self._settle_wordings()
        self._cluster(notes)
        self._add_failed_answers()
        if self._unshown_system_prompt_count:
            notes.append(
                f"{self._unshown_system_prompt_count:,} rows have a system prompt in one "
                "candidate's messages that the judge is not shown. To show one, give it in a "
                "`system` field."
            )
        if self._with_reasoning:
            notes.append(
                f"{self._with_reasoning:,} answers open with a block of reasoning, such as "
                "<think>. It is neither judged nor counted as length."
            )
        notes += [
            f"The {name} differs between the rows of {listed(sorted(items), 3)}, so a judge is "
            "not shown it there."
            for name, items in self._varying.items()
        ]

    @property
    def gold_is_of_several(self) -> bool:
        return any(part.gold and len(part.answers) > 2 for part in self._parts.values())

    def described(self) -> list[Item]:
        """Every item, with however few answers: enough to go with recorded verdicts."""
        return [self._item(part, _spooled(part), part.gold) for part in self._parts.values()]

    def to_judge(
        self, candidates: Sequence[str], baseline: str | None, fewest: int, notes: list[str]
    ) -> tuple[list[Item], str | None]:
        """The items that can be judged, and the baseline as the files spell it.

        A comparison needs two answers, and a score `fewest` = 1.
        """
        parts, files = list(self._parts.values()), ", ".join(list(self._sources)[:4])
        names = sorted({name for part in parts for name in part.answers})
        if len(names) < fewest:
            raise InputError(
                f"{parts[0].place}: too few candidates: a comparison needs two, and the input has "
                f"answers from {listed(names) or 'none'}. To score single answers, give --scale"
            )
        baseline = baseline and find_name(baseline, names, f"baseline in {files}:")
        chosen = {find_name(name, names, f"candidate in {files}:") for name in candidates} or set(
            names
        )
        chosen |= {baseline} if baseline else set()
        if len(chosen) < fewest:
            raise InputError("too few candidates: --candidates must leave at least two")

        items, skipped = [], defaultdict(list)
        for part in parts:
            answers = _spooled(part).only(chosen)
            if (
                part.whole
                and len(self._sources) == 1
                and (len(part.answers) < fewest or not part.question)
            ):
                cause = (
                    "too few candidates: it needs two answers" if part.question else "no question"
                )
                raise InputError(f"{part.place}: item {shown(part.item)} has {cause}")
            if not part.question:
                skipped["answers but no question"].append(part.item)
            elif len(answers) < fewest:
                skipped["fewer than two answers" if fewest > 1 else "no answer"].append(part.item)
            elif fewest > 1 and baseline and baseline not in answers:
                skipped["no answer from the baseline"].append(part.item)
            else:
                items.append(self._item(part, answers, _checked_gold(part, answers)))
        judged = Counter(name for item in items for name in item.answers)
        if unmatched := sorted(chosen - judged.keys()):
            examples = "; ".join(
                f"{source} has {listed(ids, 3)}" for source, ids in list(self._sources.items())[:6]
            )
            raise InputError(
                f"0 ids match between the answers of {listed(unmatched)} and a question with "
                f"another answer. {examples}"
            )
        notes += [
            f"Items left out for having {why}: {listed(ids, 3)}." for why, ids in skipped.items()
        ]
        notes += [
            f"{shown(name)} has no answer for {len(items) - count:,} of {len(items):,} items."
            for name, count in sorted(judged.items())
            if count < len(items)
        ][:10]
        return items, baseline

    def _item(self, part: Part, answers: Answers, gold: str | None) -> Item:
        return Item(
            item=part.item,
            question=part.question,
            answers=answers,
            cluster=part.cluster or part.item,
            task=part.task,
            gold=gold or None,
            reference=part.reference,
            lengths={name.casefold(): length for name, length in part.lengths.items()} or None,
            errors=part.errors or None,
            fields=dict if part.fields is None else partial(self._spool.get, part.fields),
        )


def _spooled(part: Part) -> Answers:
    assert isinstance(part.answers, Answers)  # The collector spools each part as it is added.
    return part.answers


def _checked_gold(part: Part, answers: Answers) -> str | None:
    """Also refuses an answer with too few or too many turns."""
    for name, answer in answers.items():
        if len(answer) != len(part.question):
            raise InputError(
                f"{part.place}: the question has {len(part.question)} turns, but the answer of "
                f"{shown(name)} has {len(answer)}"
            )
    if part.gold.casefold() not in map(str.casefold, part.answers):
        if len(part.answers) == 1:  # Then it is that answer's score.
            return part.gold
        if slot_spelt(part.gold) == GOLD_TIE:
            return GOLD_TIE
    gold = part.gold and find_name(part.gold, part.answers, f"gold candidate at {part.place}:")
    return gold if gold in answers else None
