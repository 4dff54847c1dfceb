"""Finds a policy by its shipped name or its path."""

from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.versioned import find_file

FOLDER = Path(__file__).parent
SHIPPED = {path.stem: path for path in sorted(FOLDER.glob("*.onnx"))}


# For each shipped task, the best trained policy and the scripted yardstick. A user's gets tag's.
BY_TASK = {
    "tag": ("champion", "chaser"),
    "flag": ("flag-champion", "raider"),
    "cover": ("cover-champion", "spreader"),
}


def yardstick(scenario: Scenario) -> str:
    return BY_TASK.get(scenario.task, BY_TASK["tag"])[1]


def choose_policies(
    scenario: Scenario, red: str | Path | None, blue: str | Path | None
) -> dict[TeamName, str | Path]:
    """For each team. A blue with no vehicles gets red's, so that every team has one."""
    best = BY_TASK.get(scenario.task, BY_TASK["tag"])[0]
    check_blue(scenario, blue)
    red, blue = (best if source is None else source for source in (red, blue))
    return {"red": red, "blue": blue if scenario.blue.size else red}


def check_blue(scenario: Scenario, blue: object) -> None:
    if blue is not None and not scenario.blue.size:
        raise InputError(f"The task '{scenario.task}' has only a red team. Leave --blue out.")


def locate(source: str | Path) -> Path:
    """The file may not exist yet."""
    return SHIPPED.get(str(source).lower(), Path(source))


def policy_path(source: str | Path) -> Path:
    return find_file(source, SHIPPED, "policy")


def load_policy(source: str | Path) -> Policy:
    path = policy_path(source)
    policy = Policy.load(path)
    policy.name = path.stem if path.parent == FOLDER else str(source)
    return policy
