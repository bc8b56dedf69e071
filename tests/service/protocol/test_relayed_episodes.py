from mien.protocol.relayed_episodes import RelayedEpisodes
from tests.service.made_up import episode


def brief(events):
    return [(event["id"], event["event"], event["reason"]) for event in events]


def test_an_episode_that_was_cut_is_not_started_or_ended_again():
    link = RelayedEpisodes()
    link.relay(episode("a"))
    link.time_s = 1.8
    (end,) = link.interrupt()
    assert (end["reason"], end["end"]) == ("source_lost", 1.8)
    assert link.resume([episode("a")]) == link.relay(episode("a", "end")) == link.interrupt() == []


def test_resuming_ends_what_is_gone_and_starts_what_is_new():
    link = RelayedEpisodes()
    link.resume([episode("gone"), episode("stays")])
    assert brief(link.resume([episode("stays"), episode("new")])) == [
        ("gone", "end", "source_lost"),
        ("new", "start", None),
    ]
    assert link.relay(episode("new")) == []


def test_an_end_whose_start_was_missed_gets_one():
    assert brief(RelayedEpisodes().relay(episode("a", "end"))) == [
        ("a", "start", None),
        ("a", "end", "ended"),
    ]
