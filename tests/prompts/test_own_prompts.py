"""Prompts in the shapes that other tools store, sent as those tools would format them."""

import json
import math
from pathlib import Path

import jinja2
import pytest
from pytest import approx

import judge_harness as jh
from tests.support import completion, items, run, write_lines

QUESTION, X, Y = "Is {x} a set?\n", "Yes, {{x}} is. ", "\u4e0d {answer_a}"
ITEM = {"question": QUESTION, "answers": {"x": X, "y": Y}}


def sent(server, source, item=ITEM, file="prompt.txt", **options):
    Path(file).write_text(source)
    result = jh.audit([item], **server.judge, **{"prompt": file} | options, concurrency=1)
    return result, server.requests[0].body["messages"]


def pf(result):
    return result.judges["openai:mock"].pf.value


def test_a_file_of_named_prompts_for_two_turns_as_mt_bench_keeps_them(server):
    template = (
        "<one>\nUser: {question_1}\nBot: {answer_a_1}\n"
        "User: {question_2}\nBot: {answer_a_2}\n</one>\n"
        "<two>\nUser: {question_1}\nBot: {answer_b_1}\n"
        "User: {question_2}\nBot: {answer_b_2}\n</two>\n"
        "Key: {ref_answer_1} / {ref_answer_2}"
    )
    prompts = [
        {"name": "single", "system_prompt": "", "prompt_template": "{question} {answer}"},
        {
            "name": "two-turns",
            "system_prompt": 'End on "[[A]]" or "[[B]]".',
            "prompt_template": template,
        },
    ]
    item = {
        "turns": ["q1", "q2"],
        "answers": {"x": ["a1", "a2"], "y": ["b1", "b2"]},
        "reference": ["r1", "r2"],
    }
    var = {"ref_answer_1": "reference_1", "ref_answer_2": "reference_2"}
    source = "\n".join(map(json.dumps, prompts))
    _, messages = sent(server, source, item, "p.jsonl", prompt="p.jsonl#two-turns", var=var)
    values = {
        f"{name}_{turn}": f"{letter}{turn}"
        for name, letter in (
            ("question", "q"),
            ("answer_a", "a"),
            ("answer_b", "b"),
            ("ref_answer", "r"),
        )
        for turn in (1, 2)
    }
    assert messages == [
        {"role": "system", "content": prompts[1]["system_prompt"]},
        {"role": "user", "content": template.format(**values)},
    ]


def test_chatml_with_bare_braces_and_log_probabilities_as_alpacaeval_keeps_it(server):
    user = (
        'Task:\n{\n  "task": """{instruction}"""\n}\n\n'
        'Entries:\n{\n  {"id": "m", "text": """{output_1}"""},\n'
        '  {"id": "M", "text": """{output_2}"""}}\n\nBest id:'
    )
    source = (
        f"<|im_start|>system\nYou rank entries.\n<|im_end|>\n<|im_start|>user\n{user}\n<|im_end|>\n"
    )
    top = [{"token": t, "logprob": math.log(p)} for t, p in (("M", 0.6), ("m", 0.2), ("The", 0.2))]
    server.reply = lambda request: completion(
        "M", "length", logprobs={"content": [{"token": "M", "top_logprobs": top}]}
    )
    item = {"instruction": "Say hi", "answers": {"x": X, "y": Y}}
    var = {"output_1": "answer_a", "output_2": "answer_b"}
    result, messages = sent(server, source, item, var=var, choices="m,M", verdict_format="logprobs")
    filled = (
        user.replace("{instruction}", "Say hi").replace("{output_1}", X).replace("{output_2}", Y)
    )
    assert messages == [
        {"role": "system", "content": "You rank entries."},
        {"role": "user", "content": filled},
    ]
    assert [call["p_second"] for call in result.evidence.to_records()] == approx([0.75, 0.75])


def test_format_text_with_a_rubric_and_a_pattern_as_prometheus_keeps_it(server):
    source = (
        "###Job:\nEnd with [RESULT] and A or B, not {{this}}.\n\n###Ask:\n{orig_instruction}\n\n"
        "###A:\n{response_A}\n\n###B:\n{response_B}\n\n###Rubric:\n{rubric}\n\n###Feedback: \n"
    )
    server.reply = lambda request: completion("A is weaker, though neither is wrong. [RESULT] B")
    var = {"orig_instruction": "question", "response_A": "answer_a", "response_B": "answer_b"}
    result, messages = sent(
        server, source, ITEM | {"rubric": "True?"}, var=var, verdict_format=r"\[RESULT\] ([AB])"
    )
    filled = source.format(orig_instruction=QUESTION, response_A=X, response_B=Y, rubric="True?")
    assert messages == [{"role": "user", "content": filled}]
    assert pf(result) == 1


def test_chatml_with_examples_and_bare_labels_as_llmbar_keeps_it(server):
    turns = [
        ("system", "Pick one."),
        ("user", "# Ask:\n1+1\n# Output (a):\n2\n# Output (b):\n3"),
        ("assistant", "Output (a)"),
        ("user", "# Ask:\n{input}\n# Output (a):\n{output_1}\n# Output (b):\n{output_2}\n# Which?"),
    ]
    source = "".join(f"<|im_start|>{role}\n{text}\n<|im_end|>\n" for role, text in turns)
    server.reply = lambda request: completion("Output (b).")
    item = {"input": QUESTION, "output_1": X, "output_2": Y, "label": 1}
    var = {"output_1": "answer_a", "output_2": "answer_b"}
    result, messages = sent(server, source, item, var=var, choices="Output (a),Output (b)")
    assert messages == [
        {"role": role, "content": text.format(input=QUESTION, output_1=X, output_2=Y)}
        for role, text in turns
    ]
    assert pf(result) == 1


def test_a_list_of_messages_in_jinja_with_any_field(server):
    user = "{% for d in docs %}\n{{ d.text }}\n{% endfor %}\n{{question}} {{answer_a}} {{answer_b}}"
    stored = [{"role": "system", "content": " Be fair. "}, {"role": "user", "content": user}]
    docs = [{"text": "one"}, {"text": "two"}]
    _, messages = sent(server, json.dumps(stored), ITEM | {"docs": docs})
    filled = jinja2.Template(user).render(docs=docs, question=QUESTION, answer_a=X, answer_b=Y)
    assert messages == [stored[0], {"role": "user", "content": filled}]


def test_examples_reach_anthropic_as_turns(server):
    source = (
        "S\n--- user ---\nU\n--- assistant ---\nA\n--- user ---\n{question} {answer_a} {answer_b}"
    )
    Path("p.txt").write_text(source)
    (body,) = jh.audit(
        items(1), judge="anthropic:m", prompt="p.txt", dry_run=True
    ).first_requests.values()
    assert body["system"] == "S"
    assert [message["role"] for message in body["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("{question} {{ answer_a }} {{ answer_b }}", {}, "unfilled"),
        ("{{ question }} {answer_a} {answer_b}", {}, "unfilled"),
        ("{question} {answer_a} {answer_b} {meta.topic}", {}, "cannot be filled"),
        ("<|im_start|>user\n{question} {answer_a} {answer_b}<|im_end|>Say A.", {}, "outside"),
        ("{answer_a} {answer_b}", {}, "never shows the question"),
        ("{question} {output_1} {output_2}", {}, "var="),
        ("{question} {answer_a} {answer_b} {context}", {}, "'q2'.*'context' is undefined"),
        ("{question} {answer_a} {answer_b} {reference}", {}, "no reference"),
        ("{question} {answer_a_2} {answer_b_2}", {}, "'answer_a_2' is undefined"),
        ("{question} {answer_a} {answer_b}", {"var": {"typo": "question"}}, "names 'typo'"),
        ('[{"role": "judge", "content": "{answer_a}"}]', {}, "role 'judge'"),
    ],
)
def test_a_prompt_that_would_go_out_wrong_is_refused(server, source, options, cause):
    Path("p.txt").write_text(source)
    with pytest.raises(jh.InputError, match=cause):
        jh.audit(items(2, context="c") + items(3)[2:], **server.judge, prompt="p.txt", **options)
    assert not server.requests


def test_a_dry_run_shows_the_first_request_in_full(server):
    Path("p.txt").write_text("Rules\n--- user ---\n{question}\n\n{answer_a}\n{answer_b}")
    long = "word " * 300
    data = write_lines("items.jsonl", [{"question": "Q", "answers": {"x": long, "y": "No."}}])
    output = run("audit", data, *server.flags, "--prompt", "p.txt", "--dry-run").output
    assert f"--- system ---\nRules\n--- user ---\nQ\n\n{long}\nNo.\n" in output


@pytest.mark.parametrize("prompt", ["reasoned", "direct"])
def test_the_built_in_prompts_show_an_items_background(server, prompt):
    fields = {"context": ["CTX1", "CTX2"], "system": "SYS", "rubric": "RUB", "prompt": "ALSO"}
    item = {"instruction": "ASK", "answers": {"x": "1", "y": "2"}} | fields
    jh.audit([item], **server.judge, prompt=prompt)
    assert all(text in server.requests[0].prompt for text in ("ASK", "CTX2", "SYS", "RUB", "ALSO"))


@pytest.mark.parametrize(
    ("column", "source"),
    [("Context", None), ("Policy", "{policy} {question} {answer_a} {answer_b}")],
)
def test_a_column_that_the_judge_is_shown_is_no_model(server, column, source):
    rows = [f"How long?,Plan {n} allows {n} days,{n} days,{n + 5} days" for n in range(4)]
    Path("sheet.csv").write_text("\n".join([f"question,{column},old,new", *rows]))
    Path("p.txt").write_text(source or "")
    result = jh.leaderboard("sheet.csv", **server.judge, prompt=source and "p.txt")
    assert set(result.models) == {"old", "new"}
    assert all("allows" in request.prompt for request in server.requests)
    assert len(result.evidence.table.clusters) == 4


def test_a_context_that_is_each_models_own_is_not_shown_as_the_items(server):
    rows = [{"question": "Q", "model": m, "answer": m * 3, "context": f"of {m}"} for m in "xy"]
    result = jh.audit(rows, **server.judge)
    assert "of x" not in server.requests[0].prompt
    assert any("context differs" in note for note in result.notes)


def test_length_is_that_of_the_turns_which_the_judge_sees():
    Path("p.txt").write_text("{question_1} {answer_a_1} {answer_b_1}")
    item = {"question": ["1", "2"], "answers": {"x": ["ab", "long" * 9], "y": ["c", "d"]}}
    board = jh.leaderboard([item], judge="fixture:fair", prompt="p.txt", baseline="y")
    assert board.models["x"].mean_length == 2
