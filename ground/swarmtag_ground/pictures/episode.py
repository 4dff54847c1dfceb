"""One episode of a recording, as arrays to draw."""

from dataclasses import dataclass

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, printable
from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_core.live.messages import unpack_array
from swarmtag_ground.control.status import span
from swarmtag_ground.recording.reader import Recording, Step

LONGEST_NAME = 22  # characters of a policy's
OUTCOMES = {"red": "Red wins", "blue": "Blue wins", "draw": "A draw", None: "Finished"}


@dataclass(frozen=True)
class EpisodeTracks:
    number: int  # from 0
    scenario: Scenario
    task: Declaration
    policies: dict[TeamName, str]
    times: np.ndarray  # [steps], s since it began
    states: np.ndarray  # [steps, vehicles, STATE_SIZE]
    play_statuses: np.ndarray  # [steps, vehicles]
    holding: np.ndarray  # [steps, vehicles]
    markers: list[np.ndarray]  # [steps], each [count, MARKER_SIZE] of those that show
    scores: list[Score]  # [steps]
    outcome: str
    damage: str  # a line that says so, if the recording is not whole

    @property
    def places(self) -> np.ndarray:
        """[steps, vehicles, 2], east and north, as on a map."""
        return self.states[..., [col.EAST, col.NORTH]]

    @property
    def last_steps(self) -> np.ndarray:
        """For each vehicle, the step in which it went out, or else the last."""
        return np.minimum((self.play_statuses == col.IN_PLAY).sum(axis=0), len(self.times) - 1)


def read_episode(recording: Recording, number: int | None) -> EpisodeTracks:
    """With no `number`, the first that was recorded."""
    steps: list[Step] = []
    others = set()
    for step in recording.steps(vehicles=()):
        if not (step.snapshot and step.status and step.status.phase == "play"):
            continue
        number = step.snapshot.episode if number is None else number
        if step.snapshot.episode == number:
            steps.append(step)
        elif steps:
            break
        others.add(step.snapshot.episode)
    if not steps:
        held = f"Choose from: {span(sorted(others))}." if others else "Play never began."
        raise InputError(f"{recording.path} holds no episode {number or 0}. {held}")
    truths = [step.snapshot for step in steps if step.snapshot]
    last, status = truths[-1], steps[0].status
    assert status
    result = last.results.get(last.episode)
    return EpisodeTracks(
        last.episode,
        recording.header.scenario,
        recording.header.task,
        {team: _shortened(status.entries[team].name) for team in last.score.sides},
        np.array([truth.time for truth in truths]) - truths[0].time + truths[0].score.seconds,
        np.stack([unpack_array(truth.states, col.STATE_SIZE) for truth in truths]),
        np.array([truth.play_statuses for truth in truths]),
        np.array([truth.holding for truth in truths]),
        [_shown(unpack_array(truth.markers, col.MARKER_SIZE)) for truth in truths],
        [truth.score for truth in truths],
        OUTCOMES[result.winner] if result else "Unfinished",
        f"The recording is not whole: {damage[0]}" if (damage := recording.damage) else "",
    )


def _shown(markers: np.ndarray) -> np.ndarray:
    return markers[(markers[:, col.MARKER_PRESENT] != col.HIDDEN) & np.isfinite(markers).all(1)]


def _shortened(name: str) -> str:
    return printable(name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…")
