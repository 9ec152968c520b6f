"""arena-rank's Bradley-Terry fit with a length term and intervals, from a CSV of battles."""

import sys

import pandas
from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
from arena_rank.utils.data_utils import ContextualPairDataset

battles = pandas.read_csv(sys.argv[1])
battles["length"] = (battles.tokens_a - battles.tokens_b) / (battles.tokens_a + battles.tokens_b)
data = ContextualPairDataset.from_pandas(battles, feature_cols=["length"])
model = ContextualBradleyTerry(n_competitors=len(data.competitors), n_features=1)
print(model.compute_ratings_and_cis(data)["ratings"][:3])
