"""Finds the tagged, fenced and quoted blocks around a label, and whether they may be drafts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from judge_harness_prompts import vocabulary as words

FORMATTING_TAGS = "b|i|u|em|strong|span|mark|code"
_MAX_QUOTATION_LENGTH = 400

_LAYOUT_TAG = re.compile(rf"{FORMATTING_TAGS}|p|br|h[1-6]|ul|ol|li|table|tr|td|center")
_TAG = re.compile(
    r"<(?P<slash>/?)(?P<name>[^\W\d][\w:.-]{0,60}+)(?P<attributes>[^<>\n]{0,200}+)>"
    r"|\[(?<!\[\[)(?P<square_slash>/?)(?P<square_name>[^\W\d]\w{1,60}+)\]"
    r"|<\|(?P<boundary>begin|start|end)_(?:of_)?(?P<token_name>\w{1,60}+)\|>"
    r"|(?P<comment><!--|-->)"
)
_FENCE = re.compile(r"(```|~~~)[`~]*+([\w-]*+)")
_QUOTED_LINES = re.compile(r"(?:^[ \t]*+>.*+\n?)++", re.MULTILINE)
_QUOTE_PAIRS = ("\u201c\u201d", "\u201e\u201c", "\u300c\u300d", "\u00ab\u00bb", "()")
_DRAFT_NAME = re.compile(
    r"scratch|think|thought|reflect|monolog|internal|comment|quot|\bnotes\b|" + words.PROVISIONAL
)
_VERDICT_NAME = re.compile(
    rf"(?:final|overall|my|best|better)? ?(?:{words.ANY_RESULT_NOUN}|{words.FINAL}|answer|label"
    r"|(?<=final)(?:verdict|score|rating|answer))"
)
_SIBLING_VERDICT_NAME = re.compile(rf"final|answer|{words.VERDICT_NOUN}|{words.SCORE_NOUN}")
_LETTER = re.compile(r"[^\W_]")
_ENDS_WITH_CLOSING_TAG = re.compile(r"</[^<>]{1,60}>\s*\Z")


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["tag", "fence", "quotation"]
    name: str
    start: int  # `start` and `end` include the delimiters.
    end: int


def find_blocks(text: str, start: int, end: int) -> list[Block]:
    """Return the blocks of `text` that contain the span from `start` to `end`."""
    blocks: list[Block] = []
    if "<" in text or "[/" in text:
        blocks.extend(_find_tagged_blocks(text))
    if "```" in text or "~~~" in text:
        blocks.extend(_find_fenced_blocks(text))
    if ">" in text:
        blocks.extend(Block("quotation", "", *m.span()) for m in _QUOTED_LINES.finditer(text))
    blocks.extend(_find_inline_quotations(text, start, end))
    return [block for block in blocks if block.start <= start and end <= block.end]


def _parse_tag(tag: re.Match[str]) -> tuple[str, bool]:
    """Return the normalized name of `tag`, and whether it is a closing tag."""
    if tag["comment"]:
        return "comment", tag["comment"] == "-->"
    name = tag["name"] or tag["square_name"] or tag["token_name"]
    is_closing = bool(tag["slash"] or tag["square_slash"]) or tag["boundary"] == "end"
    return name.lower().replace("_", " ").replace("-", " "), is_closing


def _find_tagged_blocks(text: str) -> Iterator[Block]:
    """An unmatched tag delimits a block only if it has a draft name, as prose may mention tags."""
    open_tags: dict[str, list[re.Match[str]]] = {}
    for tag in _TAG.finditer(text):
        name, is_closing = _parse_tag(tag)
        if _LAYOUT_TAG.fullmatch(name):
            continue
        if not is_closing:
            open_tags.setdefault(name, []).append(tag)
        elif open_tags.get(name):
            opening = open_tags[name].pop()
            attributes = (opening["attributes"] or "").lower()
            full_name = f"{name} {attributes}" if _DRAFT_NAME.search(attributes) else name
            yield Block("tag", full_name, opening.start(), tag.end())
        elif not tag["comment"] and _DRAFT_NAME.search(name):
            yield Block("tag", name, 0, tag.end())
    for name, tags in open_tags.items():
        for tag in tags:
            starts_line = tag.start() == 0 or text[tag.start() - 1] == "\n"
            if starts_line and not tag["square_name"] and _DRAFT_NAME.search(name):
                yield Block("tag", name, tag.start(), len(text))


def _find_fenced_blocks(text: str) -> Iterator[Block]:
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[1] == opening[1]:
            yield Block("fence", opening[2].lower(), opening.start(), fence.end())
            opening = None


def _find_inline_quotations(text: str, start: int, end: int) -> Iterator[Block]:
    """Parentheses count as quotation marks. Marks around the label alone delimit no block."""
    before = text[max(start - _MAX_QUOTATION_LENGTH, 0) : start].rpartition("\n")[2]
    after = text[end : end + _MAX_QUOTATION_LENGTH].partition("\n")[0]
    if not after:
        return
    pairs = [pair for pair in _QUOTE_PAIRS if before.rfind(pair[0]) > before.rfind(pair[1])]
    # A JSON string, as in {"verdict": "Rating: [[4]]"}, is not a quotation.
    if before.count('"') % 2 and not before.lstrip().startswith("{"):
        pairs.append('""')
    for pair in pairs:
        prefix = before.rpartition(pair[0])[2]
        suffix, closing_mark, _ = after.partition(pair[1])
        if closing_mark and _LETTER.search(prefix + suffix):
            yield Block("quotation", "", start - len(prefix) - 1, end + len(suffix) + 1)


def has_verdict_name(block: Block, criterion_pattern: re.Pattern[str] | None) -> bool:
    if criterion_pattern and criterion_pattern.fullmatch(block.name):
        return True
    return _VERDICT_NAME.fullmatch(block.name) is not None


def may_be_draft(text: str, block: Block) -> bool:
    """For a block without a verdict name: whether the verdict may be outside it."""
    if _DRAFT_NAME.search(block.name):
        return True
    if _LETTER.search(_TAG.sub("", text[block.end :])):
        return True
    before = text[: block.start]
    heading = before.rstrip(" *\n").rpartition("\n")[2].lstrip(" *#").lower()
    if heading.endswith(":") and _VERDICT_NAME.fullmatch(heading[:-1]):
        return False
    if block.kind == "tag" and _LETTER.search(_TAG.sub("", before)):
        # The block must follow a sibling, which in turn must not be the verdict.
        sibling = _ENDS_WITH_CLOSING_TAG.search(before)
        return not sibling or _SIBLING_VERDICT_NAME.search(sibling[0].lower()) is not None
    return False
