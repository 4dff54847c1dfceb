"""Gives controls to a running match."""

from typing import TYPE_CHECKING, Annotated

import msgspec

from swarmtag.api.arguments import AnyPath
from swarmtag.api.entry_points import About, optional_path, public
from swarmtag.api.results import Outcome
from swarmtag_core.errors import CheckError, InputError
from swarmtag_core.storage.settings import convert

if TYPE_CHECKING:
    from swarmtag_ground.control.actions import Receipt

DETAILS = {"policy": ("team", "policy")} | dict.fromkeys(
    ("withdraw", "restore", "restart"), ("vehicle",)
)


class Confirmation(Outcome):
    """`confirmed` has the ids of the vehicles that obeyed, and `waiting` each other's reason."""

    def __init__(self, receipt: Receipt) -> None:
        self._receipt, self.confirmed, self.waiting = receipt, receipt.confirmed, receipt.waiting

    def _content(self) -> object:
        return msgspec.to_builtins(self._receipt)

    def __rich__(self) -> str:
        from swarmtag_ground.control.status import gather, span

        count, total = len(self.confirmed), len(self.confirmed) + len(self.waiting)
        heading = f"{count} of {total} confirmed: {span(self.confirmed) or 'none'}"
        return "\n".join([heading, *map(str, gather(self.waiting))])


@public
def control(
    action: Annotated[str, About("One of those above.", "ACTION")],
    *details: Annotated[str | int, About("The team and policy, or the vehicle.", "DETAIL")],
    run: Annotated[AnyPath | None, About("Default: the one running under runs/.", "DIR")] = None,
    timeout: Annotated[float, About("To wait for confirmations.", "SECONDS", (0, 600))] = 30,
) -> Confirmation:
    """Operate a running match, and say which vehicles confirmed.

    - `check`: check each agent, its model and its operator link.
    - `policy TEAM POLICY`: pick a team's policy for the next episode.
    - `start`: take off, fly to the start and play.
    - `hold`, `resume`: pause the clock with every vehicle in Hold mode, and go on.
    - `land`: call the episode off, land every vehicle and wait for the next control.
    - `withdraw N`, `restore N`: take a vehicle out and land it; let it fly the next episode.
    - `rematch`: play a new episode, with the same processes.
    - `restart N`, `restart simulator`: start a dead agent, or the dead simulator, again.
    - `end`: land every vehicle and end the run.
    """
    from swarmtag_ground.control.actions import Control
    from swarmtag_ground.remote import find_station, send_control

    action = convert({"action": action}, Control, "control").action
    if len(details) != len(names := DETAILS.get(action, ())):
        raise InputError(f"Write it as: {' '.join([action, *map(str.upper, names)])}")
    given = dict(zip(names, details, strict=True))
    if str(given.get("vehicle")).isdecimal():
        given["vehicle"] = int(given["vehicle"])
    elif (action, given.get("vehicle")) == ("restart", "simulator"):
        given = {}
    wish = convert({"action": action, **given}, Control, "control")
    result = Confirmation(send_control(find_station(optional_path(run)), wish, timeout))
    if result.waiting:
        raise CheckError("Not every vehicle confirmed.").after(result)
    return result
