import csv

import numpy as np
import pytest

from mien_models.simulation.acting import arkit
from mien_sensors.errors import InputError
from tests import needs
from tests.models.simulation.looking_up import column


def test_a_recorded_performance_replays_its_blinks_and_jaw(person):
    path = needs.data("arkit-takes/alex_rom_3.csv")
    with path.open() as file:
        jaw = np.array([float(row["JawOpen"]) for row in csv.DictReader(file)])
    performance = arkit.read_performance(path)
    script = arkit.replay(person, performance, duration_s=1000)
    expected = np.interp(script.time_s, performance.time_s, jaw)
    assert 125 < script.time_s[-1] < 140 and set(script.labels) == {None}
    assert np.corrcoef(column(script.aus, "AU27"), np.maximum(expected, 0.5))[0, 1] > 0.7


def test_another_table_is_no_performance(tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n3,4\n")
    with pytest.raises(InputError, match=r"other\.csv has no comma-separated ARKit"):
        arkit.read_performance(tmp_path / "other.csv")
