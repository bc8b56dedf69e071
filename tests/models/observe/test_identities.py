from mien_models.observe.identities import Identities


def test_an_id_outlasts_either_input():
    ids = Identities()
    assert ids.assign([{"depth": 0, "color": 0}], 0) == [0]
    assert [ids.assign([{"depth": 0}], second) for second in range(1, 6)] == [[0]] * 5
    assert ids.assign([{"depth": 0, "color": 1}], 6) == [0]
    assert ids.assign([{"depth": 7, "color": 1}], 6.1) == [0]


def test_a_cut_that_only_colour_notices_gives_a_new_id():
    ids = Identities()
    ids.assign([{"depth": 0, "color": 0}], 0)
    assert ids.assign([{"depth": 0, "color": 1}], 0.03) == [1]
    assert ids.assign([{"depth": 0}], 0.06) == [1]


def test_two_faces_never_share_an_id():
    ids = Identities()
    ids.assign([{"depth": 0, "color": 0}], 0)
    assert ids.assign([{"depth": 0}, {"color": 0}], 0.03) == [1, 0]
