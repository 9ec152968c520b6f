"""Prompt templates: the built-in ones and the user's own, checked before any call."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from importlib.resources import files
from string import ascii_uppercase
from typing import Any

import jinja2

from judge_harness_prompts import variables
from judge_harness_prompts.errors import PromptError
from judge_harness_prompts.placeholders import Compiled, compile_format, compile_jinja
from judge_harness_prompts.prompt_files import is_plain_text, split_messages
from judge_harness_prompts.variables import VARIABLES, Material, field_name, is_an_answer, is_ours

BUILT_IN = ("reasoned", "direct")
_QUESTION_MARK = "zqqz"


def built_in(name: str, single: bool = False) -> Template:
    file = files(__package__) / "templates" / f"{'score_' if single else ''}{name}.j2"
    return Template(name, file.read_text(encoding="utf-8"), single=single)


class Template:
    """`renamed` maps a placeholder to what fills it. Nothing is added to the text.

    One that is `single` shows one answer, which it calls `answer`.
    """

    def __init__(
        self,
        name: str,
        source: str,
        renamed: Mapping[str, str] | None = None,
        entry: str | None = None,
        single: bool = False,
    ) -> None:
        self.name, self._single = name, single
        self._known = variables.FOR_SCORES if single else tuple(VARIABLES)
        hashed = hashlib.sha256(f"{source}{entry or ''}".encode()).hexdigest()[:12]
        self.digest = name if name in BUILT_IN else hashed
        self._renamed = {key: field_name(value) for key, value in (renamed or {}).items()}
        self._parts = split_messages(source, name, entry)
        self._is_jinja, self._compiled = self._compile(is_plain_text(source))
        self.meanings = {each: self._meaning(each) for each in sorted(self._compiled.names)}
        special = variables.BUILT_IN_ONLY if name in BUILT_IN else {}
        self._getters = {
            each: special.get(meaning) or variables.getter(meaning)
            for each, meaning in self.meanings.items()
        }
        #: The fields of an item that it shows.
        self.fields = {
            part
            for meaning in self.meanings.values()
            if not (is_ours(meaning) or meaning in special)
            for part in (meaning, meaning.partition(".")[0])
        }
        self._check_placeholders()

    def _meaning(self, placeholder: str) -> str:
        meaning = self._renamed.get(placeholder) or field_name(placeholder)
        return re.sub(r"^answer(?=$|_\d+$)", "answer_a", meaning) if self._single else meaning

    @property
    def _answers_spelt(self) -> str:
        names = ["answer"] if self._single else ["answer_a", "answer_b"]
        return " and ".join(map(self._spelt, names))

    @property
    def fixed_text(self) -> str:
        return "\n".join(part.source for part in self._parts)

    def _shows_answers(self, compiled: Compiled) -> bool:
        return any(is_an_answer(self._meaning(name)) for name in compiled.names)

    def _compile(self, plain_text: bool) -> tuple[bool, Compiled]:
        """The syntax is the one in which the answers are shown."""
        if self.name in BUILT_IN:
            return True, compile_jinja(self._parts, self.name, trim=True, trusted=True)
        braces = compile_format(self._parts)
        try:
            jinja = compile_jinja(self._parts, self.name, trim=False)
        except PromptError:
            if self._shows_answers(braces) or len(braces.names) > len(braces.leftovers) + 1:
                return False, braces
            raise
        if not self._shows_answers(jinja) and (
            self._shows_answers(braces) or len(braces.names) > len(jinja.names)
        ):
            return False, braces
        if plain_text and jinja.names <= set(self._known):  # It is written for us, like our own.
            return True, compile_jinja(self._parts, self.name, trim=True)
        return True, jinja

    def _spelt(self, name: str) -> str:
        return f"{{{{ {name} }}}}" if self._is_jinja else f"{{{name}}}"

    def _check_placeholders(self) -> None:
        if not self._shows_answers(self._compiled):
            found = ", ".join(map(self._spelt, self.meanings)) or "none"
            raise PromptError(
                f"{self.name}: the template never shows the answers. Write "
                f"{self._answers_spelt}, or say which placeholders they are, as in "
                f"`--var {'response=answer' if self._single else 'output_1=answer_a'}`. "
                f"It has {found}"
            )
        self.check_leftovers(())
        if self._compiled.unfillable:
            raise PromptError(
                f"{self.name}: {self._compiled.unfillable} cannot be filled. Give it a plain name, "
                "and say what that is, as in `--var topic=meta.topic`"
            )
        if unused := sorted(self._renamed.keys() - self.meanings.keys()):
            raise PromptError(
                f"--var names {unused[0]!r}, but {self.name} has only {', '.join(self.meanings)}"
            )

    def check_leftovers(self, fields: Collection[str]) -> None:
        """Refuse a placeholder that is written in the other syntax, and so would go unfilled."""
        for name in sorted(self._compiled.leftovers):
            meaning = self._meaning(name)
            if is_ours(meaning) or meaning in fields:
                raise PromptError(
                    f"{self.name}: {name} is in braces of another kind than the answers, and "
                    f"would be sent unfilled: write {self._spelt(name)}"
                )

    @property
    def turns_shown(self) -> tuple[int, ...] | None:
        """Which turns of an answer the judge sees, or None for all."""
        turns = [variables.turn_of(each) for each in self.meanings.values() if is_an_answer(each)]
        return None if None in turns else tuple(sorted({t for t in turns if t is not None}))

    def render(self, material: Material) -> list[dict[str, str]]:
        values: dict[str, Any] = {}
        for name, get in self._getters.items():
            try:
                values[name] = get(material)
            except LookupError:
                if not self._is_jinja:  # Jinja may only be testing for it.
                    raise self._lacking(f"{name!r} is undefined or null") from None
        try:
            texts = [fill(values) for fill in self._compiled.fills]
        except jinja2.UndefinedError as error:
            raise self._lacking(str(error.message)) from None
        except Exception as error:  # A template can raise whatever its expressions do.
            raise PromptError(f"{self.name}: {type(error).__name__}: {error}") from None
        return [
            {"role": part.role, "content": content, **part.extra}
            for part, text in zip(self._parts, texts, strict=True)
            if (content := text.strip() if part.strip else text)
        ]

    def _lacking(self, cause: str) -> PromptError:
        return PromptError(
            f"{self.name}: {cause}. A template can use {', '.join(self._known)}, turns such as "
            "question_1, and the item's own fields. --var fills a placeholder of another name"
        )

    def check(self, material: Material, question_fields: Collection[str]) -> None:
        """Refuse a template that would hide this item's question or answers from the judge."""
        turns = len(material.question)
        marks = [f"zq{index:02}qz" for index in range(len(material.answers))]
        marked = replace(
            material, question=[_QUESTION_MARK] * turns, answers=[[mark] * turns for mark in marks]
        )
        text = "".join(message["content"] for message in self.render(marked)).lower()
        places = [text.find(mark) for mark in marks]
        if -1 in places:
            how = (
                f"write {self._answers_spelt}"
                if len(marks) <= 2
                else "a list-wise template needs {% for letter, text in answers %}"
            )
            missing = ascii_uppercase[places.index(-1)]
            raise PromptError(f"{self.name}: the template never shows answer {missing}: {how}")
        if places != sorted(places):
            raise PromptError(
                f"{self.name}: the template must show answer A first, then B, and so on"
            )
        if _QUESTION_MARK not in text and self.fields.isdisjoint(question_fields):
            raise PromptError(
                f"{self.name}: the template never shows the question: write "
                f"{self._spelt('question')}, or say which placeholder it is with --var"
            )
        if not (self._is_jinja or material.reference) and "reference" in self.meanings.values():
            raise self._lacking("the item has no reference")
