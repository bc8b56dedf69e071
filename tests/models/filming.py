"""Simulated people whom the default model never saw."""

from mien_models.simulation.assets import load_assets
from mien_models.simulation.conditions import setting
from mien_models.simulation.person import make_person
from mien_models.simulation.render import render
from mien_sensors.spec import parse_source
from tests import needs


def stranger(seed):
    return make_person(load_assets(needs.data()), seed, "test")


def film(person, script, use="depth", name="D435 at 0.6 m", canvas="tight", frames=None):
    return list(render(person, script, setting(name, 0, use, canvas), frames))


def recorded(source):
    with parse_source(str(source)).open() as frames:
        return list(frames)
