import csv

from mien_models.simulation.acting import expressions
from tests import needs


def test_the_commonest_variants_follow_the_published_frequencies():
    with needs.data("au-priors/du2014_table1.csv").open() as file:
        rows = {row[0]: row[1:] for row in csv.reader(file)}
    for ours, theirs in (
        ("anger", "angry"),
        ("disgust", "disgusted"),
        ("fear", "fearful"),
        ("surprise", "surprised"),
    ):
        usual, others = rows[theirs]
        _, chances = expressions.VARIANTS[ours][0]
        assert all(chances[int(au)] > 0.7 for au in usual.split())
        assert all(
            chances[int(au)] == int(share) / 100 for au, share in (p.split(":") for p in others.split())
        )
