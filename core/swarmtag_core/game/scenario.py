"""The rules of a match as data. A scenario file names only what differs from `paper`."""

import hashlib
import math
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.airframe_tables import followed, lay_airframe
from swarmtag_core.game.faults import FOREVER, Chance, Delay, Fault, Faults, WindSpeed
from swarmtag_core.storage.settings import Settings, Table, convert, merge, read_table
from swarmtag_core.storage.versioned import (
    find_file,
)

FORMAT = 1
GRAVITY = 9.80665  # m/s2
SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("scenarios").glob("*.toml"))}

SENSED_PILLARS = 3  # the most that a vehicle is told of, unless `senses.pillars` says
SHARED = ("limits", "senses", "tag")  # tables that a file may give once for both teams

TeamName = Literal["red", "blue"]
Physics = Literal["jsbsim", "equations"]
TEAMS: tuple[TeamName, TeamName] = ("red", "blue")

Length = Annotated[float, Meta(gt=0, le=10_000)]  # m
Offset = Annotated[float, Meta(ge=-10_000, le=10_000)]  # m
Margin = Annotated[float, Meta(ge=0, le=1_000)]
Positive = Annotated[float, Meta(gt=0, le=1_000)]
Rate = Annotated[float, Meta(gt=0, le=5)]  # rad/s
Count = Annotated[int, Meta(ge=0, le=64)]
Seconds = Annotated[float, Meta(ge=1, le=FOREVER)]
Gain = Annotated[float, Meta(ge=0.5, le=30)]  # 1/s


class Clock(Settings, frozen=True):
    decision_rate: Annotated[float, Meta(ge=0.5, le=50)]  # Hz
    duration: Annotated[float, Meta(gt=0, le=FOREVER)]  # s

    def __post_init__(self) -> None:
        if self.duration < self.period:
            raise ValueError(f"duration must be at least one decision step ({self.period:g} s).")

    @property
    def period(self) -> float:
        return 1 / self.decision_rate

    @property
    def steps(self) -> int:
        return self.steps_in(self.duration)

    def steps_in(self, seconds: float) -> int:
        """The fewest decision steps that last `seconds`."""
        return math.ceil(seconds * self.decision_rate - 1e-9)


class Arena(Settings, frozen=True):
    radius: Length
    floor: Length  # above ground
    ceiling: Length
    close_pass: Margin  # m between two vehicles

    def __post_init__(self) -> None:
        if self.floor >= self.ceiling:
            raise ValueError(f"floor ({self.floor:g}) must be below ceiling ({self.ceiling:g}).")


class Pillar(Settings, frozen=True):
    """It stands from the ground to above the ceiling, and blocks flight, sight and holds."""

    north: Offset
    east: Offset
    radius: Length


class Start(Settings, frozen=True):
    low: Length  # above ground
    high: Length
    row_length: Annotated[int, Meta(ge=1, le=500)]
    spacing: Length  # within a row and between rows
    front: Length  # from the centre to each front row
    position_jitter: Margin  # m either way, along and across the row
    heading_jitter: Annotated[float, Meta(ge=0, le=math.pi)]  # rad either way

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise ValueError(f"low ({self.low:g}) must be at most high ({self.high:g}).")


class Limits(Settings, frozen=True):
    roll_rate: Rate
    pitch_rate: Rate
    yaw_rate: Rate
    min_thrust: Annotated[float, Meta(ge=0, le=1)]  # x weight
    max_thrust: Annotated[float, Meta(ge=1, le=10)]
    tilt: Annotated[float, Meta(gt=0, le=1.2)]  # rad, of roll and of pitch


class Radio(Settings, frozen=True):
    """A team's. Pillars do not block it."""

    size: Annotated[int, Meta(ge=3, le=32)] = 4  # numbers in a message
    range: Length = 500.0
    mates: Annotated[int, Meta(ge=1, le=32)] = 4  # a vehicle listens to the nearest so many
    loss: Chance = 0.0  # of each message, for each listener
    delay: Delay = 0.0  # it is heard at the first later decision that is at least so long after


class Senses(Settings, frozen=True, omit_defaults=True):
    other_names: ClassVar = {"field_of_view": "fov", "miss": "dropout", "position_noise": "noise"}

    range: Length
    opponents: Count
    mates: Count
    markers: Count = 0
    pillars: Annotated[int, Meta(ge=1, le=64)] = 0  # a scenario that has any fills this in
    field_of_view: float = math.tau  # rad in all, level and about the heading
    # Of the contacts. A noise is a standard deviation, on each axis and drawn anew at each step.
    position_noise: Margin = 0.0  # m
    velocity_noise: Margin = 0.0  # m/s
    heading_noise: Annotated[float, Meta(ge=0, le=math.pi)] = 0.0  # rad
    delay: Delay = 0.0  # rounded up to whole decision steps
    miss: Chance = 0.0  # that a vehicle in sight goes undetected for a step
    radio: Radio | None = None

    def __post_init__(self) -> None:
        if not 0 < self.field_of_view <= 6.3:
            raise ValueError(
                f"field_of_view is {self.field_of_view:g}, but must be in radians, above 0 and at "
                "most 6.28. For 120 degrees write 2.09."
            )
        # msgspec leaves a number out of the stored form only if it is the default's very object.
        for name, default in zip(self.__struct_fields__[::-1], self.__struct_defaults__[::-1]):  # noqa: B905
            if getattr(self, name) == default:
                msgspec.structs.force_setattr(self, name, default)

    @property
    def message_size(self) -> int:
        return self.radio.size if self.radio else 0


class Cone(Settings, frozen=True):
    range: Length
    half_angle: Annotated[float, Meta(gt=0, le=math.pi)]  # rad
    hold: Positive  # s of holding that make a tag


class Airframe(Settings, frozen=True, omit_defaults=True):
    """An X quadrotor, or a JSBSim file and the figures of the X quadrotor that is most like it."""

    mass: Positive  # kg
    inertia: tuple[Positive, Positive, Positive]  # kg m2, about roll, pitch and yaw
    arm: Positive  # m from the centre to a rotor
    rotor_thrust: Positive  # N, each at full power
    rotor_torque_ratio: Positive  # N m of yaw torque per N of thrust
    motor_lag: Annotated[float, Meta(gt=0, le=1)]  # s
    drag: Margin  # N per (m/s)2 of airspeed
    rate_gain: tuple[Gain, Gain, Gain]  # angular acceleration per rate error: 1 / rate lag
    file: str = ""
    sha256: str = ""  # of the file's vehicle, once the figures have been measured on it

    @property
    def is_measured(self) -> bool:
        return bool(self.sha256 or not self.file)

    @property
    def portable(self) -> "Airframe":
        """Without the path, which holds on one machine only."""
        return replace(self, file="")

    @property
    def weight(self) -> float:
        return self.mass * GRAVITY

    @property
    def hover_throttle(self) -> float:
        """The share of full thrust that carries the weight."""
        return self.weight / (4 * self.rotor_thrust)


class Team(Settings, frozen=True, omit_defaults=True):
    size: Annotated[int, Meta(ge=0, le=500)]  # blue's is 0 where red plays alone
    limits: Limits
    senses: Senses
    tag: Cone  # this team's cone, and how long it must hold an opponent
    airframe: Airframe | None = None  # in place of the scenario's


class Wind(Settings, frozen=True, omit_defaults=True):
    """The velocity of the air."""

    north: WindSpeed
    east: WindSpeed
    turbulence: Annotated[float, Meta(ge=0, le=3)] = 0.0  # m/s, standard deviation of the vertical
    gust: Annotated[float, Meta(ge=0, le=30)] = 0.0  # m/s; each peaks at half of this to all of it
    gust_duration: Seconds = 6.0
    gust_interval: Seconds = 20.0  # each has one gust

    def __post_init__(self) -> None:
        if self.gust_duration > self.gust_interval:
            raise ValueError(
                f"gust_duration ({self.gust_duration:g}) must be at most gust_interval "
                f"({self.gust_interval:g})."
            )

    @property
    def is_steady(self) -> bool:
        return not (self.turbulence or self.gust)


class Navigation(Settings, frozen=True):
    """What is wrong with each vehicle's own sensors. An error is a standard deviation."""

    position_error: Annotated[float, Meta(ge=0, le=5)] = 0.0  # m, of the GPS, north and east each
    height_error: Annotated[float, Meta(ge=0, le=5)] = 0.0  # m, of the barometer and the GPS alike
    drift_time: Annotated[float, Meta(ge=20, le=FOREVER)] = 60.0  # s in which those two wander
    velocity_error: Annotated[float, Meta(ge=0, le=0.2)] = 0.0  # m/s, of the GPS
    gps_delay: Annotated[float, Meta(ge=0, le=0.2)] = 0.0  # s
    accelerometer_bias: Annotated[float, Meta(ge=0, le=0.3)] = 0.0  # m/s2 either way, on each axis
    gyro_bias: Annotated[float, Meta(ge=0, le=0.02)] = 0.0  # rad/s


class Spread(Settings, frozen=True):
    """How far real autopilots stray from the airframe's figures. Training draws from it."""

    rate_lag: tuple[Positive, Positive]  # least and greatest factor on the rate lag
    thrust_error: Annotated[float, Meta(ge=0, le=0.5)]  # share, either way
    position_noise: Margin  # m, standard deviation of the own-state estimate
    velocity_noise: Margin  # m/s
    angle_noise: Margin  # rad

    def __post_init__(self) -> None:
        if self.rate_lag[0] > self.rate_lag[1]:
            raise ValueError("rate_lag must give the lesser factor first.")


class Scenario(Settings, frozen=True):
    """In every array of vehicles, red comes first."""

    format: Annotated[int, Meta(ge=1)]
    clock: Clock
    arena: Arena
    start: Start
    red: Team
    blue: Team
    airframe: Airframe  # of each team that has none of its own: see `airframe_of`
    wind: Wind
    spread: Spread
    faults: Faults = Faults()
    navigation: Navigation | UnsetType = UNSET  # left out of the hash while sensors are perfect
    # These two are left out of the hash in a game of tag.
    named_task: str | UnsetType = msgspec.field(default=UNSET, name="task")
    options: dict[str, Any] | UnsetType = UNSET  # the task's own, which it checks
    listed_pillars: Annotated[tuple[Pillar, ...], Meta(max_length=256)] | UnsetType = msgspec.field(
        default=UNSET, name="pillars"
    )

    def __post_init__(self) -> None:
        task = self.task if ":" in self.task else self.task.strip().lower()
        msgspec.structs.force_setattr(self, "named_task", UNSET if task == "tag" else task)
        msgspec.structs.force_setattr(self, "options", self.options or UNSET)
        for name in TEAMS if task == "tag" else TEAMS[:1]:
            if not self.team(name).size:
                raise ValueError(
                    f"{name}.size is 0, but must be at least 1, in teams such as 8v16."
                )
        if not self.arena.floor < self.start.low <= self.start.high < self.arena.ceiling:
            raise ValueError(
                f"start.low and start.high must lie between arena.floor ({self.arena.floor:g}) "
                f"and arena.ceiling ({self.arena.ceiling:g})."
            )
        for name in self.sides:
            self._check_team(name)
        self._place_pillars()
        faults = self.faults
        for fault in (*faults.link, *faults.sensor, *faults.wind, *faults.kill):
            self._check_fault(fault)

    def _place_pillars(self) -> None:
        msgspec.structs.force_setattr(self, "listed_pillars", self.pillars or UNSET)
        for number, pillar in enumerate(self.pillars):
            distance = math.hypot(pillar.north, pillar.east)
            if abs(distance - pillar.radius) >= self.arena.radius:
                how = "lies outside" if distance > pillar.radius else "fills"
                raise ValueError(
                    f"pillars[{number}] {how} the arena, whose radius is {self.arena.radius:g}. "
                    "North and east are in metres from the centre."
                )
        for name in TEAMS if self.pillars else ():
            team, slots = self.team(name), min(len(self.pillars), SENSED_PILLARS)
            senses = replace(team.senses, pillars=team.senses.pillars or slots)
            msgspec.structs.force_setattr(self, name, replace(team, senses=senses))

    def _check_fault(self, fault: Fault) -> None:
        """One that could never act would let a test of it pass."""
        members = slice(0, self.size) if fault.team == "both" else self.members(fault.team)
        for number in fault.vehicles:
            if not members.start < number <= members.stop:
                whose = "the" if fault.team == "both" else f"{fault.team}'s"
                raise ValueError(
                    f"a fault names vehicle {number}, but {whose} vehicles are "
                    f"{members.start + 1} to {members.stop}."
                )
        if fault.start >= self.clock.duration:
            raise ValueError(
                f"a fault's start is {fault.start:g}, but must be below clock.duration "
                f"({self.clock.duration:g})."
            )

    def _check_team(self, name: TeamName) -> None:
        team, start = self.team(name), self.start
        rows = math.ceil(team.size / start.row_length)
        depth = start.front + (rows - 1) * start.spacing
        half_width = (min(team.size, start.row_length) - 1) * start.spacing / 2
        reach = math.hypot(depth + start.position_jitter, half_width + start.position_jitter)
        if reach >= self.arena.radius:
            raise ValueError(
                f"{team.size} {name} vehicles start up to {reach:.0f} m from the centre, outside "
                f"arena.radius ({self.arena.radius:g}). Use fewer, or a larger arena such as "
                "that of the scenario 'large'."
            )
        airframe, table = self.airframe_of(name), self.airframe_table(name)
        if airframe.is_measured and team.limits.max_thrust * airframe.hover_throttle > 1:
            mend = f"the thrust in {airframe.file}" if airframe.file else f"{table}.rotor_thrust"
            raise ValueError(
                f"{name}.limits.max_thrust is {team.limits.max_thrust:g} x weight, but the rotors "
                f"give {1 / airframe.hover_throttle:.2f}. Raise {mend}."
            )

    @property
    def size(self) -> int:
        return self.red.size + self.blue.size

    @property
    def teams(self) -> list[TeamName]:
        """Each vehicle's."""
        return [name for name in TEAMS for _ in range(self.team(name).size)]

    @property
    def task(self) -> str:
        """A shipped task's name, or a user's `module:Name`."""
        return "tag" if self.named_task is UNSET else self.named_task

    @property
    def pillars(self) -> tuple[Pillar, ...]:
        return self.listed_pillars or ()

    @property
    def sides(self) -> tuple[TeamName, ...]:
        """The teams that have vehicles."""
        return TEAMS if self.blue.size else TEAMS[:1]

    def team(self, name: TeamName) -> Team:
        return self.red if name == "red" else self.blue

    def airframe_of(self, name: TeamName) -> Airframe:
        return self.team(name).airframe or self.airframe

    def airframe_table(self, name: TeamName) -> str:
        """Where a file gives the team's airframe."""
        return f"{name}.airframe" if self.team(name).airframe else "airframe"

    def for_team(self, name: TeamName) -> "Scenario":
        """The same game, with this team's as `airframe`, for code that flies one vehicle."""
        if not self.team(name).airframe:
            return self
        red, blue = (replace(self.team(each), airframe=self.airframe_of(each)) for each in TEAMS)
        return replace(self, airframe=self.airframe_of(name), red=red, blue=blue)

    def members(self, name: TeamName) -> slice:
        """Where a team stands in an array of vehicles."""
        return slice(0, self.red.size) if name == "red" else slice(self.red.size, self.size)

    def __str__(self) -> str:
        return msgspec.toml.encode(self).decode()

    def digest(self) -> str:
        teams = {
            name: replace(team, airframe=team.airframe and team.airframe.portable)
            for name, team in zip(TEAMS, (self.red, self.blue), strict=True)
        }
        portable = replace(self, airframe=self.airframe.portable, **teams)
        return hashlib.sha256(msgspec.json.encode(portable)).hexdigest()

    def changed(self, **tables: object) -> "Scenario":
        """A checked copy, as in `paper.changed(tag={"range": 30}, red={"size": 2})`."""
        whole = msgspec.json.decode(msgspec.json.encode(self))
        return convert(_lay_over(whole, tables), Scenario, "scenario")


def load_scenario(
    source: str | Path | Scenario = "paper", teams: str | None = None, rules: Table | None = None
) -> Scenario:
    """Read a shipped scenario or a TOML file, under `teams`, such as "8v16", and under `rules`."""
    if isinstance(source, Scenario):
        return source.changed(**merge(team_sizes(teams) if teams else {}, rules or {}))
    changes = read_table(path := find_file(source, SHIPPED, "scenario"), FORMAT)
    for name in (*changes, *(rules or ())):
        if name not in (known := (*Scenario.__struct_encode_fields__, *SHARED)):
            sensed = name in Senses.__struct_fields__
            hint = f"Did you mean 'senses.{name}'?" if sensed else suggest(name, known)
            raise InputError(f"{source}: unknown field '{name}'. {hint}")
    table = _lay_over(_per_team(read_table(SHIPPED["paper"], FORMAT)), changes, path.parent)
    if teams is not None:
        table = merge(table, team_sizes(teams))
    if rules:
        table = _lay_over(table, rules)
    return convert(table, Scenario, source)


def _lay_over(whole: Table, changes: Table, folder: Path = Path()) -> Table:
    """A team's own airframe starts as the shared one, and follows every change to that."""
    changes = _per_team(changes)
    merged, shared = merge(whole, changes), changes.get("airframe", {})
    merged["airframe"] = lay_airframe(whole["airframe"], shared, "airframe", folder)
    for name in TEAMS:
        if isinstance(team := merged[name], dict) and isinstance(team.get("airframe"), dict):
            airframe = whole[name].get("airframe") or whole["airframe"]
            for given in (followed(airframe, shared), changes[name].get("airframe", {})):
                airframe = lay_airframe(airframe, given, f"{name}.airframe", folder)
            merged[name] = team | {"airframe": airframe}
    return merged


def _per_team(table: Table) -> Table:
    """Copy the tables that hold for both teams under each, where the team's own win."""
    shared = {name: table[name] for name in SHARED if name in table}
    rest = {name: value for name, value in table.items() if name not in shared}
    return merge(dict.fromkeys(TEAMS, shared), rest)


def team_sizes(teams: str) -> Table:
    sizes = re.fullmatch(r"\s*(\d{1,9})\s*(?:vs?\s*(\d{1,9})\s*)?", teams, re.IGNORECASE)
    if not sizes:
        raise InputError(f"Teams are written as red v blue, such as 8v16, not '{teams}'.")
    return {name: {"size": int(size)} for name, size in zip(TEAMS, sizes.groups(0), strict=True)}
