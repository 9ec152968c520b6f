from pytest import approx

import judge_harness as jh
from tests.support import swap


def test_judges_are_compared_on_shared_items_with_each_n_shown():
    rows = [row for i in range(1, 9) for row in swap(i, "first", "second", judge="one")]
    rows += [
        row
        for i in range(3, 11)
        for row in swap(i, "first", "first" if i == 5 else "second", judge="two")
    ]
    result = jh.audit(rows)
    (pair,) = result.agreement.pairs
    assert [audit.pc.n for audit in result.judges.values()] == [8, 8]
    assert (pair.agreement.n, pair.agreement.value) == (12, approx(11 / 12))
    assert [hard.item for hard in result.agreement.hardest] == ["5"]
