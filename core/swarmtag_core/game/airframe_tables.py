"""How the `[airframe]` tables of a scenario are laid over those before them."""

from pathlib import Path
from typing import Any

from swarmtag_core.errors import InputError
from swarmtag_core.storage.settings import Table, merge

# The figures that the simulator measures on a JSBSim file.
MEASURED = ("mass", "inertia", "arm", "rotor_thrust", "rotor_torque_ratio", "motor_lag", "drag")


def lay_airframe(before: Table, given: Any, place: str, folder: Path) -> Any:
    """`given` over `before`, with a file's path starting from `folder`."""
    if not isinstance(given, dict):
        return given  # for `convert` to refuse
    table = merge(before, given)
    if "file" in given:
        table["sha256"] = given.get("sha256", "")  # it is measured anew
        if isinstance(file := given["file"], str | Path) and file:
            table["file"] = str((folder / Path(file).expanduser()).absolute())
    if table.get("file") and not given.get("sha256"):
        for name in filter(given.__contains__, MEASURED):
            raise InputError(
                f"{place}.{name} is measured on {table['file']}. Leave it out, or add "
                'file = "" to fly without that file.'
            )
    return table


def followed(own: Table, shared: Any) -> Table:
    """The part of a change to the shared airframe that a team's `own` follows."""
    if not isinstance(shared, dict):
        return {}
    if own.get("file") and "file" not in shared:
        return {name: value for name, value in shared.items() if name not in MEASURED}
    return shared
