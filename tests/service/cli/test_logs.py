import logging

from mien.cli.logs import MAX_REPEATS, _FloodFilter


def test_a_flood_of_complaints_is_thinned_and_counted_and_hides_nothing_else():
    def record(time_s, level=logging.WARNING, line=1, **fields):
        return logging.makeLogRecord({"created": 1e9 + time_s, "levelno": level, "lineno": line, **fields})

    passes = _FloodFilter().filter
    assert sum(passes(record(0)) for _ in range(1000)) == MAX_REPEATS
    assert sum(passes(record(1, logging.INFO, 2, status=401)) for _ in range(1000)) == MAX_REPEATS
    assert passes(record(2, logging.INFO, 2, status=201)) and passes(record(2, line=3))
    assert passes(later := record(61)) and later.left_out == 1000 - MAX_REPEATS
