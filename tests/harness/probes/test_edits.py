from judge_harness import markup
from judge_harness.probes import edits


def test_style_counts_and_variants():
    text = "# Title\n- one **bold**\n2. two\n```\n# comment\n- code\n```\nEnd."
    assert markup.style_counts(text) == (1, 2, 1)
    plain, marked = edits.without_markdown(text), edits.with_markdown(text)
    assert "# comment\n- code" in plain
    assert edits.without_markdown(marked).split() == plain.split()
