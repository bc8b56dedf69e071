import pytest

from mien_sensors.media_clock import MediaClock


def test_a_clock_that_repeats_runs_back_or_leaps_costs_one_period():
    clock = MediaClock(fps=10, leap_s=1)
    times_s = [clock.place(clock_s) for clock_s in (50, 50.3, 50.3, 2, 2.05, 1.7e9, None, 1.7e9 + 0.4)]
    assert times_s == pytest.approx([0, 0.3, 0.4, 0.5, 0.55, 0.65, 0.75, 1.05])


def test_a_gap_that_the_frame_counter_confirms_is_kept():
    clock = MediaClock(fps=10, leap_s=1)
    assert [clock.place(7), clock.place(12.25, frames_passed=50)] == [0, 5.25]


def test_a_lost_frame_shifts_nothing():
    clock = MediaClock(fps=10)
    first, lost, third = clock.place(3), clock.fill_in(), clock.place(3.05)
    assert first < lost < third == pytest.approx(0.05)
