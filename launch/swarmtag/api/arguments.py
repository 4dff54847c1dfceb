"""The arguments that several functions share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from swarmtag.api.entry_points import About
from swarmtag_core.game.scenario import Physics, Scenario
from swarmtag_core.live.plan import AutopilotName

type AnyPath = str | Path

type ScenarioSource = Annotated[
    AnyPath | Scenario, About("A shipped scenario or a TOML file.", "SCENARIO")
]
type PolicySource = Annotated[AnyPath, About("A shipped policy or an .onnx file.", "POLICY")]
type Player = Annotated[
    AnyPath | None,
    About("A shipped policy or an .onnx file. Default: the task's, such as champion.", "POLICY"),
]
type Opponent = Annotated[
    AnyPath | None,
    About("A shipped policy or an .onnx file. Default: the task's yardstick.", "POLICY"),
]
type Teams = Annotated[str | None, About("Team sizes, red first, such as 8v16.", "RvB")]
type Seed = Annotated[int, About("Of every random draw.", "N", (0, 2**32 - 1))]
type Episodes = Annotated[int, About("How many to play.", "N", (1, 10_000))]
type PhysicsName = Annotated[Physics, About("JSBSim, or the paper's Eq. 1.")]
type Workers = Annotated[int | None, About("Processes. Default: one per CPU.", "N", (1, 256))]
type Ray = Annotated[
    str | None, About("Work on this Ray cluster, from one of its nodes.", "HOST:PORT")
]
type RunsFolder = Annotated[AnyPath | None, About("A new folder. Default: one under runs/.", "DIR")]
type Expect = Annotated[
    Sequence[str], About("A threshold that must hold, such as 'red.tags>=11'.", "TEST")
]

type Autopilot = Annotated[AutopilotName, About("That flies each vehicle.")]
type FirmwarePath = Annotated[
    AnyPath | None,
    About("The SITL program. Default: $SWARMTAG_ARDUPILOT, $SWARMTAG_PX4 or the PATH.", "PATH"),
]
type Parameters = Annotated[
    Sequence[str] | Mapping[str, float], About("Sets one of the firmware's.", "NAME=VALUE")
]
type OpenPorts = Annotated[bool, About("Let ArduPilot open its UDP port, as on macOS.")]
type FirmwareLogs = Annotated[bool, About("Keep the firmware's own flight logs.")]
type FleetFile = Annotated[AnyPath | None, About("Boards and their autopilots.", "FILE")]
type Forward = Annotated[
    str | None, About("Pass MAVLink to and from another ground station.", "udpout:HOST:PORT")
]

type PagePort = Annotated[int | None, About("Of the page.", "N", (0, 65_535))]
type Listen = Annotated[str | None, About("The page's address. Default: 127.0.0.1.", "HOST")]
type Headless = Annotated[bool, About("Open no browser.")]
