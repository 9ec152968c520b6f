import pytest

import judge_harness as jh
from tests.support import items


def only(result):
    (audit,) = result.judges.values()
    return audit


@pytest.mark.parametrize(("all_orders", "calls"), [(False, 4), (True, 24)])
def test_a_judge_that_always_picks_slot_two(all_orders, calls):
    result = jh.audit(
        items(8, "wxyz"), judge=lambda prompt: "[[B]]", protocol="listwise", all_orders=all_orders
    )
    listwise = only(result).listwise
    assert (listwise.slots, listwise.pc.value, listwise.pf.value) == ((0, 1, 0, 0), 0, -1)
    assert result.calls.planned == 8 * calls
    assert "Slot 2 took 100% of the picks, where 25% is fair" in " ".join(str(result).split())


def test_the_middle_slot_has_no_lean_but_shows_in_the_shares():
    listwise = only(
        jh.audit(items(5, "xyz"), judge=lambda prompt: "[[B]]", protocol="listwise")
    ).listwise
    assert (listwise.pf.value, listwise.slots) == (0, (0, 1, 0))


def test_lists_of_two_give_the_pairwise_figures():
    audit = only(jh.audit(items(60), judge="fixture:biased", protocol="swap,listwise"))
    assert (audit.listwise.pc, audit.listwise.pf) == (audit.pc, audit.pf)


def test_an_unfinished_series_is_not_valid():
    result = jh.audit(items(2, "xyz"), judge="fixture:fair", protocol="listwise", max_calls=5)
    assert (only(result).listwise.series, only(result).listwise.valid_series) == (2, 1)
