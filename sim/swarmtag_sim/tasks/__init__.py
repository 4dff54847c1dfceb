"""Finds the task that a scenario names. This is the only way in which a task's code is imported."""

from typing import TYPE_CHECKING

import msgspec

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.declaration import TAG, Declaration
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.plugins import is_plugin, load_plugin

if TYPE_CHECKING:
    import numpy as np

    from swarmtag_sim.tasks.task import Task

SHIPPED = {name: f"{__name__}.{name}:{name.title()}" for name in ("tag", "flag", "cover")}


def task_class(scenario: Scenario) -> type[Task]:
    from swarmtag_sim.tasks.blame import blaming
    from swarmtag_sim.tasks.task import Task

    source = SHIPPED.get(scenario.task, scenario.task)
    if not is_plugin(source):
        hint = suggest(source, SHIPPED)
        raise InputError(f"The task '{source}' is neither shipped nor a module:Name. {hint}")
    with blaming(scenario.task):
        return load_plugin(source, Task)


def declare(scenario: Scenario) -> Declaration:
    """What the scenario's task says of itself. A mistake in its options is found here."""
    if scenario.task == TAG.name and not scenario.options:
        return TAG  # without the wait for Numba
    from swarmtag_sim.referee import Referee

    return Referee(scenario, 1).declaration


def checked(scenario: Scenario) -> Scenario:
    """The scenario with each of its task's options, once a user's task has passed its checks."""
    if declare(scenario) is TAG:
        return scenario
    from swarmtag_sim.tasks.checker import check_task
    from swarmtag_sim.tasks.declaring import read_options

    if scenario.task not in SHIPPED:
        check_task(scenario)
    options = read_options(task_class(scenario), scenario)
    plain = msgspec.json.decode(msgspec.json.encode(options, enc_hook=lambda x: x.tolist()))
    # What JSON has as null, TOML cannot hold.
    return scenario.changed(options={name: x for name, x in plain.items() if x is not None})


def senses_warnings(scenario: Scenario) -> list[str]:
    slots = sum(scenario.team(team).senses.markers for team in scenario.sides)
    if declare(scenario).markers and not slots:
        return ["No vehicle senses the task's markers. Set senses.markers to how many one may."]
    return []


def task_starts(scenario: Scenario, seed: int, episode: int) -> np.ndarray:
    """[vehicles, STATE_SIZE], for a process that referees nothing."""
    if scenario.task == TAG.name:
        from swarmtag_core.game.start import start_states

        return start_states(scenario, seed, episode)
    from swarmtag_sim.referee import Referee

    return Referee(scenario, 1).reset(0, seed, episode)
