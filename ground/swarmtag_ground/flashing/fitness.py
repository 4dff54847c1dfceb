"""Finds what about a board itself would keep an agent from flying."""

from collections.abc import Sequence

import msgspec

from swarmtag_core.findings import Finding
from swarmtag_core.mavlink.transports import split_address
from swarmtag_ground.flashing.board import Board
from swarmtag_ground.flashing.rollout import each
from swarmtag_ground.flashing.wheels import OLDEST_PYTHON

JETPACK_6 = 36  # its release of Jetson Linux


class Hardware(msgspec.Struct, frozen=True):
    """What the installer finds there."""

    jetson_linux: int | None  # the major release, on a Jetson
    offline_cores: list[int]
    device_group: str | None  # that owns the serial device; None if there is no such device
    device_opens: bool
    runtime_failure: str | None  # its last words, if it fails; None before the first flash


async def examine_boards(boards: Sequence[Board]) -> dict[Board, list[Finding]]:
    """A board that cannot be reached has its `error` instead."""
    found = {}

    async def examine(board: Board) -> None:
        kind, device, _ = split_address(board.vehicle.link or "udpout:none:0")
        order = {"do": "probe", "device": device if kind == "serial" else ""}
        try:
            facts = await board.look()
            hardware = await board.session.ask(order, Hardware)
        finally:
            await board.leave()
        found[board] = judge(hardware, facts.python, order["device"])

    await each(boards, examine)
    return found


def judge(hardware: Hardware, python: tuple[int, int], device: str) -> list[Finding]:
    release, has_python = hardware.jetson_linux, python >= OLDEST_PYTHON
    system = "Python {}.{}".format(*python) + (f" on Jetson Linux R{release}" if release else "")
    mend = "Name a Python of 3.10 or later as `python` in the fleet file."
    if release and release < JETPACK_6:
        system, mend = f"{system}, which is before JetPack 6", f"Install JetPack 6. Or: {mend}"
    findings = [Finding("system", has_python, system, mend), _judge_runtime(hardware)]
    return [*findings, _judge_device(hardware, device)] if device else findings


def _judge_runtime(hardware: Hardware) -> Finding:
    """On ARM, ONNX Runtime can abort as it starts while a core is offline, whatever its options."""
    failure, offline = hardware.runtime_failure, ", ".join(map(str, hardware.offline_cores))
    found = {None: "is not installed yet", "": "starts"}.get(failure, f"fails ({failure})")
    if not offline:
        return Finding("runtime", not failure, f"ONNX Runtime {found}", "Flash it with --reset.")
    return Finding(
        "runtime",
        failure == "",
        f"ONNX Runtime {found}, and cores {offline} are offline, on which it can abort",
        "Bring every core online: on a Jetson, choose such a power mode with `sudo nvpmodel -m`.",
    )


def _judge_device(hardware: Hardware, device: str) -> Finding:
    if not (group := hardware.device_group):
        return Finding("serial", False, f"it has no {device}", "Check `link` in the fleet file.")
    return Finding(
        "serial",
        hardware.device_opens,
        f"its user {'may' if hardware.device_opens else 'may not'} open {device}, of group {group}",
        "Give the device a group such as dialout, with a udev rule, and add the user to it."
        if group == "root"
        else f"On the board, run `sudo usermod -aG {group} $USER`, and restart it.",
    )
