"""Reads parameters back, and sets those that differ."""

import math

from swarmtag_core.firmware.interface import Firmware, Parameter
from swarmtag_core.mavlink import Message
from swarmtag_core.mavlink.requests import Requests

Known = dict[str, int | float]  # what an autopilot has said of its parameters


def unsettled(wanted: list[Parameter], known: Known) -> list[Parameter]:
    return [
        parameter
        for parameter in wanted
        if (name := _name_in(known, parameter)) is None
        or not math.isclose(known[name], parameter.spellings[name], rel_tol=1e-4, abs_tol=1e-6)
    ]


def settle(
    parameter: Parameter, known: Known, firmware: Firmware, requests: Requests
) -> list[Message]:
    """The next step for one that is unsettled. Either is answered with the value now in force."""
    if name := _name_in(known, parameter):
        value = type(known[name])(parameter.spellings[name])
        return [requests.set_parameter(firmware, name, value)]
    return [requests.read_parameter(name) for name in parameter.spellings]


def describe(parameter: Parameter, known: Known) -> str:
    if name := _name_in(known, parameter):
        return f"the autopilot keeps {name} at {known[name]:g}, not {parameter.spellings[name]:g}"
    return f"the autopilot gives no parameter {' or '.join(parameter.spellings)}"


def _name_in(known: Known, parameter: Parameter) -> str | None:
    return next((name for name in parameter.spellings if name in known), None)
