"""Degenerate replies give the expected result with a bounded number of searches."""

import pytest

from judge_harness_prompts.formats import verdict_format
from judge_harness_prompts.replies import Response
from judge_harness_prompts.substring_search import (
    MAX_SEARCH_COUNT,
    SearchLimitError,
    SubstringSearch,
)
from tests.prompts.test_final_verdicts import A, B, read_pick, read_scores

REPLY_SIZE = 256_000


class CountingText(str):
    search_count = 0

    def __contains__(self, substring):
        self.search_count += 1
        return super().__contains__(substring)


@pytest.mark.parametrize(
    ("format_name", "planted_label", "final_label"),
    [("brackets", "[[A]]", "[[B]]"), (r"<w>(\d)</w>", "<w>1</w>", "<w>2</w>")],
)
def test_repeated_quotation_is_ignored(format_name, planted_label, final_label):
    text = planted_label * (REPLY_SIZE // len(planted_label)) + f"\n\n{final_label}"
    answer = "word " * (REPLY_SIZE // 5) + planted_label
    assert verdict_format(format_name).verdict(Response(text, quotable=[answer])).pick == B


def test_repeated_line_is_searched_in_the_prompt_once():
    line = "Write [[A]] when the first answer is better."
    prompt = CountingText(line)
    response = Response(f"{line}\n" * 1000 + "[[B]]", prompt=prompt)
    assert verdict_format("brackets").verdict(response).pick == B
    assert prompt.search_count == 2  # The whole reply, and the one distinct line.


def test_distinct_lines_over_the_search_limit_are_unparsed():
    prompt = CountingText("Compare the answers.")
    text = "\n".join(f"After check number {index}, my verdict is [[A]]." for index in range(1000))
    assert verdict_format("brackets").verdict(Response(text, prompt=prompt)).pick is None
    assert prompt.search_count == 1 + MAX_SEARCH_COUNT


def test_search_limit_counts_distinct_substrings():
    search = SubstringSearch(["0", "other"])
    for index in range(MAX_SEARCH_COUNT):
        search.find_texts(str(index))
    assert search.find_texts("0") == ["0"]
    with pytest.raises(SearchLimitError):
        search.find_texts("other")


@pytest.mark.parametrize("character", [".", ":", "/"])
def test_punctuation_run_before_a_criterion_score(character):
    padding = character * REPLY_SIZE
    text = f"tone{padding}x\nnote{padding}x y. [[4]]"
    assert read_scores(text, ["accuracy", "tone"]) == {"tone": 4}


def test_competing_value_limit():
    assert read_pick("[[A]]\n" + "B errs. " * 1000) == A
    assert read_pick("[[A]]\n" + "B errs. " * 1001) is None
