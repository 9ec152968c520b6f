import json
import random
from pathlib import Path

import pytest

import judge_harness as jh
from judge_harness.jobs import batch_folder
from tests.support import completion, error, items, read_lines, run, write_lines


def answer(body):
    return completion("[[A]]" if sum(body["messages"][-1]["content"].encode()) % 3 else "[[B]]")


def results_for(requests):
    return [
        {
            "custom_id": r["custom_id"],
            "response": {"status_code": 200, "body": answer(r["body"])},
            "error": None,
        }
        for r in requests
    ]


def test_a_round_trip_equals_the_live_run(server, monkeypatch):
    monkeypatch.setattr(batch_folder, "MOST_REQUESTS", 25)
    server.reply = lambda request: answer(request.body)
    options = server.judge | {"protocol": "swap,repeat"}
    status = jh.export_batch(items(), **options, out="batch")
    assert [len(read_lines(file)) for file in status.files] == [25, 25, 10] and not server.requests
    requests = [line for file in status.files for line in read_lines(file)]
    assert (requests[0]["method"], requests[0]["url"]) == ("POST", "/v1/chat/completions")
    results = results_for(requests)
    results[0]["response"] = results[0]["response"]["body"]  # One of vLLM's two shapes.
    random.Random(0).shuffle(results)
    assert jh.import_batch("batch", write_lines("results.jsonl", results)).missing == ()
    assert (
        jh.audit(items(), **options, offline=True).judges
        == jh.audit(items(), **options, cache="live").judges
    )


def test_missing_and_failed_results_are_listed_and_exported_again(server):
    export = [
        "batch",
        "export",
        write_lines("items.jsonl", items()),
        *server.flags,
        "--out",
        "batch",
    ]
    run(*export)
    lost, failed, *rest = results_for(read_lines("batch/requests-001.jsonl"))
    failed["response"] = {"status_code": 500, "body": error("boom")}
    done = run(
        "batch",
        "import",
        "batch",
        write_lines("results.jsonl", [*rest[::-1], failed, lost | {"custom_id": "stray"}]),
    )
    assert done.exit_code == 4 and "2 of 20" in done.output
    assert (
        f"{lost['custom_id']}: no result" in done.output
        and f"{failed['custom_id']}: HTTP 500" in done.output
    )
    assert "Exported 2 uncached" in run(*export).output
    assert run("batch", "import", "batch", "batch/requests-001.jsonl").exit_code == 2


def test_files_split_by_size_and_by_judge(server, monkeypatch):
    monkeypatch.setattr(batch_folder, "MOST_BYTES", 5000)
    status = jh.export_batch(
        items(), **server.judge | {"judge": ["openai:a", "openai:b"]}, out="batch"
    )
    assert sum(len(read_lines(file)) for file in status.files) == 40
    for file in status.files:
        assert (
            Path(file).stat().st_size <= 5000
            and len({line["body"]["model"] for line in read_lines(file)}) == 1
        )


def test_the_hosted_api_resumes_without_paying_twice(server):
    batches = []

    def post(request):
        if request.path == "/v1/files":
            assert b'name="purpose"\r\n\r\nbatch' in request.raw
            return {"id": "file-in"}
        batches.append(request.body | {"id": f"batch-{len(batches)}", "status": "in_progress"})
        return 502, error("the batch was made, but its reply was lost")

    def get(request):
        if request.path.startswith("/v1/batches?"):
            return {"data": batches, "has_more": False}
        if request.path == "/v1/files/file-out/content":
            return "\n".join(
                map(json.dumps, results_for(read_lines("batch/requests-001.jsonl")))
            ).encode()
        return batches[0]

    server.reply, server.get = post, get
    jh.export_batch(items(), **server.judge, out="batch")
    assert jh.submit_batch("batch").running == jh.submit_batch("batch").running == ("batch-0",)
    assert len(batches) == 1 and batches[0]["completion_window"] == "24h"
    with pytest.raises(jh.InputError, match="paid for twice"):
        jh.export_batch(items(), **server.judge, out="batch")
    assert run("batch", "collect", "batch").exit_code == 4
    batches[0] |= {"status": "completed", "output_file_id": "file-out"}
    assert run("batch", "collect", "batch").exit_code == 0
    assert jh.audit(items(), **server.judge, offline=True).calls.ok == 20


def test_submit_skips_what_is_cached_and_a_refusal_leaves_the_folder_usable(server):
    jh.export_batch(items(), **server.judge, out="batch")
    jh.audit(items(7), **server.judge)
    server.reply = lambda r: {"id": "file-in"} if r.path == "/v1/files" else (400, error("no"))
    with pytest.raises(jh.BatchApiError):
        jh.submit_batch("batch")
    assert server.requests[-2].raw.count(b"custom_id") == 6
    assert jh.export_batch(items(), **server.judge, out="batch").requests == 6


def test_results_of_an_earlier_export_are_still_taken_in(server):
    (first,) = jh.export_batch(items(), **server.judge, out="batch").files
    jh.export_batch(items(), **server.judge, temperature=0, out="batch")
    status = jh.import_batch("batch", write_lines("results.jsonl", results_for(read_lines(first))))
    assert (status.imported, status.unknown, len(status.missing)) == (20, 0, 20)


def test_caps_are_not_dropped_silently(server):
    with pytest.raises(jh.InputError, match="max_calls"):
        jh.export_batch(items(), **server.judge, max_calls=2, out="batch")
