"""A sample, assertion or message part that cannot be used is counted or refused, never skipped."""

import json
import random
from pathlib import Path

import pytest
from pytest import approx

import judge_harness as jh
from judge_harness.readers.load import load
from judge_harness.readers.wanted import Wanted
from tests.support import read_lines, write_lines

TOOL_CALL = {"id": "c", "type": "function", "function": {"name": "erase", "arguments": "{}"}}


def write_json(path, document):
    Path(path).write_text(json.dumps(document))
    return path


def make_sample(index, has_failed=False, **fields):
    sample = {"id": index, "input": f"Question {index}?", "target": ""}
    if has_failed:
        return sample | {"error": {"message": "context length"}, "output": {"choices": []}}
    choice = {"message": {"role": "assistant", "content": f"Answer {index}."}}
    return sample | {"output": {"choices": [choice]}, "scores": {"match": {"value": "C"}}} | fields


def write_inspect_log(samples, path="log.json", model="m", status="success", **evaluation):
    evaluation |= {"task": "t", "model": model}
    return write_json(path, {"status": status, "eval": evaluation, "samples": samples})


def make_result(index, components, assertions=(), provider="m"):
    """Return a row of promptfoo's results. With `components` of None, the provider has failed."""
    row = {
        "provider": {"id": provider},
        "prompt": {"raw": f"Question {index}?", "label": "p"},
        "vars": {"index": index},
        "testCase": {"assert": [{"type": name} for name in assertions]},
    }
    if components is None:
        return row | {"error": "API error: 400", "response": {}, "gradingResult": None}
    return row | {"response": {"output": "Yes."}, "gradingResult": {"componentResults": components}}


def make_component(name, score):
    return {"score": score} | ({"assertion": {"type": name}} if name else {})


def write_promptfoo_results(rows):
    return write_json("results.json", {"results": {"results": rows}})


def write_failing_inspect_log():
    return write_inspect_log([make_sample(index, index < 40) for index in range(100)])


def write_failing_promptfoo_results():
    passed = [make_component("llm-rubric", 1)]
    return write_promptfoo_results([make_result(n, None if n < 40 else passed) for n in range(100)])


def write_unfinished_inspect_log():
    samples = [make_sample(index) for index in range(60)]
    return write_inspect_log(samples, status="cancelled", dataset={"sample_ids": [*range(100)]})


def write_failing_rows():
    rows = [{"item": n, "question": f"{n}?", "model": "m"} for n in range(100)]
    failed = {"answer": None, "scores": {}, "error": "timeout"}
    passed = {"answer": "Yes.", "scores": {"correct": 1}, "error": None}
    return write_lines(
        "rows.jsonl", [row | (failed if row["item"] < 40 else passed) for row in rows]
    )


FAILING_INPUTS = [
    write_failing_inspect_log,
    write_failing_promptfoo_results,
    write_unfinished_inspect_log,
    write_failing_rows,
]


@pytest.mark.parametrize("write_input", FAILING_INPUTS)
def test_failed_samples_are_unusable_recorded_scores(write_input):
    result = jh.leaderboard(write_input(), gates="score>=0.9", out="run")
    for board in (result, jh.leaderboard("run", gates="score>=0.9")):
        assert (board.calls.ok, board.calls.unparsed) == (60, 40)
        assert (board.gates[0].outcome, board.gates[0].cause) == ("inconclusive", "unusable_calls")


@pytest.mark.parametrize("write_input", FAILING_INPUTS)
def test_failed_samples_are_unusable_and_unsent_with_a_judge(write_input):
    judge = jh.Judge(score=lambda question, answer: True)
    result = jh.leaderboard(write_input(), judge=judge, scale="pass-fail", gates="score>=0.9")
    assert (result.calls.ok, result.calls.sent, result.calls.unparsed) == (60, 60, 40)
    assert result.gates[0].outcome == "inconclusive"


def test_failed_answer_makes_its_comparisons_unusable():
    failing = write_inspect_log([make_sample(n, n < 4) for n in range(10)], "a.json", "new")
    complete = write_inspect_log([make_sample(n) for n in range(10)], "b.json", "old")
    calls = jh.leaderboard([failing, complete], judge="fixture:fair", baseline="old").calls
    assert (calls.ok, calls.unparsed) == (12, 8)
    assert jh.label([failing, complete], out="sheet.csv").rows == 6
    assert jh.probe([failing, complete], judge="fixture:fair").setup["items"] == 6


@pytest.mark.parametrize("options", [{}, {"judge": "fixture:fair", "scale": "pass-fail"}])
def test_retried_sample_replaces_its_failure(options):
    first = write_inspect_log([make_sample(n, n < 4) for n in range(10)], "first.json")
    retry = write_inspect_log([make_sample(n) for n in range(10)], "retry.json")
    board = jh.leaderboard([first, retry], **options)
    assert (board.models["m"].score.n, board.calls.unparsed) == (10, 0)


def test_log_of_only_failed_samples_is_an_incomplete_run():
    log = write_inspect_log([make_sample(n, True) for n in range(3)], scorers=[{"name": "match"}])
    result = jh.leaderboard(log)
    assert (result.calls.unparsed, result.exit_code) == (3, 4)
    assert "context length" in result.problems[0]


def test_inspect_options_are_part_of_the_question():
    log = write_inspect_log([make_sample(0, choices=["Lima", "Cusco"])])
    assert load_items(log)[0].question == ("Question 0?\n\nA) Lima\nB) Cusco",)


def test_inspect_tool_calls_are_refused_only_if_they_would_be_judged():
    history = [{"role": "assistant", "content": "", "tool_calls": [TOOL_CALL]}]
    log = write_inspect_log([make_sample(0, messages=history)])
    with pytest.raises(jh.InputError, match=r"sample 1: .* 'tool_calls'"):
        jh.audit(log, judge="fixture:fair", scale="pass-fail")
    result = jh.leaderboard(log)
    assert result.calls.ok == 1 and any("'tool_calls'" in note for note in result.notes)


def test_result_without_assertion_is_named_by_its_definition():
    components = [make_component(None, 0), make_component("contains", 1)]
    rows = [make_result(n, components, ["javascript", "contains"]) for n in range(20)]
    result = jh.leaderboard(write_promptfoo_results(rows), gates="score>=0.7")
    assert (result.models["m"].score.value, result.gates[0].outcome) == (0.5, "fail")
    assert set(result.setup["weights"]) == {"javascript", "contains"}


def test_assertion_set_counts_through_its_members():
    members = [make_component("equals", 0), make_component("contains", 1)]
    components = [{"score": 0.5, "componentResults": members}, *members, make_component(None, 1)]
    rows = [make_result(0, components, ["assert-set", "python"])]
    result = jh.leaderboard(write_promptfoo_results(rows))
    assert set(result.setup["weights"]) == {"equals", "contains", "python"}
    assert result.models["m"].score.value == approx(2 / 3)


def test_assertion_without_result_is_unusable():
    rows = [make_result(0, [make_component("contains", 1)], ["contains", "llm-rubric"])]
    assert jh.leaderboard(write_promptfoo_results(rows)).calls.unparsed == 1


def test_item_counts_on_the_criteria_that_it_has():
    rows = []
    for index in range(40):
        has_both = index < 20
        for provider, score in (("alpha", int(has_both)), ("beta", 0.8)):
            components = [make_component("llm-rubric", score)]
            components += [make_component("contains", 1)] if has_both else []
            rows.append(make_result(index, components, provider=provider))
    result = jh.leaderboard(write_promptfoo_results(rows), gates="score[alpha]>=0.8", out="run")
    for board in (result, jh.leaderboard("run")):
        scores = {name: entry.score.value for name, entry in board.models.items()}
        assert scores == approx({"alpha": 0.5, "beta": (0.9 + 0.8) / 2})
    assert result.gates[0].outcome == "fail"


def test_answer_that_lacks_a_criterion_of_its_item_is_unusable():
    rows = [
        {"item": 1, "model": "x", "scores": {"tone": 5, "facts": 1}},
        {"item": 1, "model": "y", "scores": {"tone": 5}},
    ]
    result = jh.leaderboard(rows, scale="1-5")
    assert (result.calls.ok, result.calls.unparsed, result.models["y"].score) == (1, 1, None)


@pytest.mark.parametrize("seed", range(10))
def test_every_promptfoo_row_is_one_call(seed):
    rng, rows, test_scores = random.Random(seed), [], []
    for index in range(30):
        names = rng.sample(["equals", "contains", "python"], rng.randint(1, 3))
        scores = [rng.randint(0, 1) for _ in names]
        components = [
            make_component(rng.choice([name, None]), score)
            for name, score in zip(names, scores, strict=True)
        ]
        has_failed = rng.random() < 0.3
        rows.append(make_result(index, None if has_failed else components, names))
        test_scores += [] if has_failed else [sum(scores) / len(scores)]
    result = jh.leaderboard(write_promptfoo_results(rows))
    assert (result.calls.used, result.calls.ok) == (30, len(test_scores))
    assert result.models["m"].score.value == approx(sum(test_scores) / len(test_scores))


def make_message(role, content, **fields):
    return {"role": role, "content": content, **fields}


def load_items(data):
    return load(data, Wanted(scale=(0, 1), calls_a_judge=True)).items_to_judge(None)[0]


def load_conversation(*messages, question="Q?"):
    (item,) = load_items([{"question": question, "answers": {"agent": list(messages)}}])
    return item.question, item.answers["agent"]


DONE = make_message("assistant", "Done.")


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([make_message("assistant", None, tool_calls=[TOOL_CALL]), DONE], "field 'tool_calls'"),
        ([make_message("assistant", "", function_call={"name": "f"})], "field 'function_call'"),
        ([DONE, make_message("tool", "41 m"), DONE], "role 'tool'"),
        ([{"from": "observation", "value": "41 m"}, DONE], "role 'observation'"),
        ([make_message("assistant", [{"type": "tool_use", "input": {}}])], "type 'tool_use'"),
        ([make_message("user", [{"type": "tool_result", "content": "1"}]), DONE], "'tool_result'"),
        ([make_message("user", [{"type": "image", "text": None}]), DONE], "type 'image'"),
        ([make_message("user", "Q?", images=["aGk="]), DONE], "field 'images'"),
        ([DONE, make_message("user", "And then?")], "unanswered user message"),
        ([make_message("user", "Another question."), DONE], "not in the item's question"),
    ],
)
@pytest.mark.parametrize("encode", [list, json.dumps], ids=["list", "JSON text"])
def test_content_that_the_judge_would_not_see_is_refused(messages, cause, encode, server):
    answers = {"agent": encode(messages), "other": "Yes."}
    path = write_lines("items.jsonl", [{"question": "Q?", "answers": answers}])
    with pytest.raises(jh.InputError, match=rf"items.jsonl, line 1: .*{cause}"):
        jh.audit(path, **server.judge)
    assert not server.requests


def test_image_column_is_refused_unless_it_is_empty():
    row = {"question": "What is shown?", "answers": {"x": "A cat."}}
    assert load_items([row | {"image": None, "tool_calls": []}])
    with pytest.raises(jh.InputError, match="record 1: the row has the field 'image'"):
        load_items([row | {"image": "cat.png"}])


@pytest.mark.parametrize(
    ("opening", "first_turn"),
    [
        ([], "Q?"),
        ([make_message("user", "Q?")], "Q?"),
        ([make_message("user", "Be brief. Q?")], "Be brief. Q?"),
        ([make_message("system", "Be brief.")], "Q?\n\nSystem: Be brief."),
        ([make_message("user", "Hello.")], "Q?\n\nHello."),
    ],
)
def test_stated_question_is_always_shown(opening, first_turn):
    question, answer = load_conversation(*opening, DONE, make_message("user", "Sure?"), DONE)
    assert (question, answer) == ((first_turn, "Sure?"), ("Done.", "Done."))


def test_refusal_is_the_answer_and_reasoning_is_not():
    assert load_conversation(make_message("assistant", None, refusal="No."))[1] == ("No.",)
    parts = [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "12"}]
    assert load_conversation(make_message("assistant", parts, tool_calls=[]))[1] == ("12",)


@pytest.mark.parametrize("separator", ",;\t|")
def test_delimited_file_with_answers_and_scores_is_read(separator):
    text = "question,answer,score\n2+2?,Four.,5\n3+2?,Six.,1\n1+1?,Two.,4\n"
    Path("sheet.csv").write_text(text.replace(",", separator))
    result = jh.audit("sheet.csv", out="run")
    assert result.judges["recorded"].criteria["overall"].mean.value == approx(10 / 3)
    assert sorted(line["length"] for line in read_lines("run/verdicts.jsonl")) == [4, 4, 5]


@pytest.mark.parametrize("failure_count", [4, 10])
def test_criterion_whose_grader_always_fails_is_not_dropped(failure_count):
    failure = make_component("llm-rubric", 0) | {"reason": "API error: 401"}
    rows = [
        make_result(n, [make_component("contains", 1), *[failure] * (n < failure_count)])
        for n in range(10)
    ]
    board = jh.leaderboard(write_promptfoo_results(rows), gates="score>=0.5", out="run")
    for result in (board, jh.leaderboard("run", gates="score>=0.5")):
        assert result.calls.unparsed == failure_count and not result.passed
    audit = jh.audit("run", gates="mean>=0.5")
    assert {gate.criterion: gate.outcome for gate in audit.gates}["llm-rubric"] == "inconclusive"


def test_sample_that_lacks_a_scorer_is_unusable():
    both = {"match": {"value": "C"}, "grader": {"value": "C"}}
    samples = [make_sample(n) if n < 4 else make_sample(n, scores=both) for n in range(10)]
    assert jh.leaderboard(write_inspect_log(samples)).calls.unparsed == 4


def test_unfinished_log_without_sample_ids_is_refused():
    log = write_inspect_log([make_sample(0)], status="cancelled", dataset={"samples": 5})
    with pytest.raises(jh.InputError, match="unfinished"):
        jh.leaderboard(log)


def test_failure_after_earlier_assistant_turns_is_unusable():
    history = [make_message("user", "1?"), DONE, make_message("user", "2?")]
    samples = [make_sample(n, n < 2) | {"input": history} for n in range(5)]
    judge = jh.Judge(score=lambda question, answer: True)
    calls = jh.audit(write_inspect_log(samples), judge=judge, scale="0-1", protocol="once").calls
    assert (calls.ok, calls.unparsed) == (3, 2)


def test_score_of_a_test_without_components_counts_beside_assertions():
    rows = [make_result(n, [make_component("contains", 1)]) for n in range(3)]
    rows.append(make_result(3, []) | {"gradingResult": {"score": 0}})
    assert jh.leaderboard(write_promptfoo_results(rows)).models["m"].score.value == 0.75


def test_image_in_a_promptfoo_chat_prompt_is_refused():
    prompt = json.dumps([make_message("user", [{"type": "image_url", "image_url": {}}])], indent=1)
    rows = [make_result(0, []) | {"prompt": {"raw": prompt, "label": "p"}}]
    with pytest.raises(jh.InputError, match="type 'image_url'"):
        load_items(write_promptfoo_results(rows))


@pytest.mark.parametrize("empty", ["[]", "", 0, False, {}])
def test_empty_non_text_field_is_accepted(empty):
    answer = {"type": "final", "text": "Yes."}
    (item,) = load_items([{"question": "Q?", "answers": {"x": answer}, "tool_calls": empty}])
    assert item.answers["x"] == ("Yes.",)


def test_question_that_is_the_conversations_history_is_not_repeated():
    history = [make_message("user", "1?"), DONE, make_message("user", "2?")]
    assert load_conversation(*history, DONE, question=history)[0] == ("1?", "2?")


def test_criterion_without_scores_is_audited_for_the_judge_that_was_asked_it():
    scores = [("j", {"contains": 1, "rubric": None}), ("j", {"equals": 1}), ("k", {"style": 1})]
    rows = [
        {"judge": judge, "item": index, "model": "m", "scores": values}
        for index, (judge, values) in enumerate(scores)
    ]
    for result in (jh.audit(rows, out="run"), jh.audit("run")):
        criteria = {name: set(audit.criteria) for name, audit in result.judges.items()}
        assert criteria == {"j": {"contains", "rubric", "equals"}, "k": {"style"}}
        assert any("No score for 'rubric'" in note for note in result.notes)


def test_declared_scorer_without_scores_makes_samples_unusable():
    log = write_inspect_log([make_sample(0)], scorers=[{"name": "match"}, {"name": "grader"}])
    assert jh.leaderboard(log).calls.unparsed == 1
