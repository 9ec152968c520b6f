import pytest
from scipy.stats import binom

from benchmarks.claims import CLAIMS, rate
from tests.support import full_size

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("run_count", [20, full_size(150)])
@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_a_claim_is_seldom_made_without_its_effect(claim, run_count):
    assert run_count * rate(claim, claim.without, run_count) <= binom.ppf(0.99, run_count, 0.05)


@pytest.mark.parametrize("claim", [c for c in CLAIMS if c.present], ids=lambda claim: claim.name)
def test_a_claim_is_mostly_made_with_its_effect(claim):
    power = rate(claim, claim.present, 30)
    if claim.name in ("A factor", "`slope_uncertain`") and 0.3 <= power < 0.6:
        pytest.xfail("it finds its effect in only about half of the runs, as the manual says")
    assert power >= 0.6
