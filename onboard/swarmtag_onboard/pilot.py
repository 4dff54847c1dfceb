"""The agent's state machine. It has no socket and no clock: time and news in, messages out.

Each step works out afresh what is missing between the autopilot's state and the goal, and asks for
that. So a lost request is made again, and a restarted agent takes up where the last one stopped.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.firmware import parameters
from swarmtag_core.firmware.interface import Firmware, Mode
from swarmtag_core.frames import to_fix, wrap_angle
from swarmtag_core.live.failsafes import (
    FLY,
    LAND,
    Goal,
    choose_goal,
    input_timeout,
    is_slow,
    respond,
)
from swarmtag_core.live.messages import AgentPhase, Inference, Orders, Tick
from swarmtag_core.mavlink import Message
from swarmtag_core.mavlink.requests import Requests
from swarmtag_core.policy.model import ModelError
from swarmtag_onboard.autopilot import STREAMS, Autopilot

RETRY = 1.0  # s between requests for the same thing
QUICK_HEARTBEAT = 0.1  # s, at least
STREAM_SILENCE = 3.0  # s after which a stream is asked for again
PARAMETER_PATIENCE = 15.0  # s
ARMING_PATIENCE = 75.0  # s; ArduPilot trusts its estimator after about 40

TAKE_OFF_HEIGHT = 3.0  # m
AT_START = (1.5, 0.5, 0.1)  # within so many m, m/s and rad


class News(NamedTuple):
    """The last that was heard from the simulator and the ground station, and its age."""

    tick: Tick | None
    tick_age: float
    orders: Orders | None
    orders_age: float


class Decider(Protocol):
    def decide(self, own: np.ndarray, contacts: bytes, **extras: bytes) -> Inference: ...


class Pilot:
    def __init__(self, vehicle: int) -> None:
        self.vehicle = vehicle
        self.autopilot = Autopilot()
        self.phase: AgentPhase = "connecting"
        self.problem = ""
        self.failsafes = 0
        self.own: np.ndarray | None = None
        self.decision: Inference | None = None  # of the last step, if it made one
        self._requests = Requests(vehicle)
        self._now = 0.0
        self._out: list[Message] = []
        self._asked: dict[str, float] = {}
        self._vouched = False
        self._checked = False
        self._link_is_slow = True
        self._model_fault = ""  # at the last tick
        self._checking_since: float | None = None
        self._arming_since: float | None = None
        self._failsafe_since = math.inf
        self._asked_mode: Mode | None = None
        self._followed = False  # whether the autopilot has been in the mode last asked for
        self._yielded_episode: int | None = None

    def step(self, now: float, news: News, runner: Decider | None) -> list[Message]:
        self._now, self._out, self.problem, self.decision = now, [], "", None
        if self._is_due("heartbeat", self._heartbeat_interval()):
            self._out.append(self._requests.heartbeat())
        self.phase = self._advance(news, runner)
        return self._out

    def _heartbeat_interval(self) -> float:
        """An autopilot that watches the heartbeat brakes at `RETRY`, as it should for an agent
        that is not fit to fly it."""
        autopilot = self.autopilot
        if autopilot.firmware and not autopilot.firmware.watches_heartbeat:
            return RETRY
        return RETRY if autopilot.armed and not self._checked else QUICK_HEARTBEAT

    def _advance(self, news: News, runner: Decider | None) -> AgentPhase:
        autopilot, tick, orders = self.autopilot, news.tick, news.orders
        if not (firmware := autopilot.firmware):
            return self._stuck("connecting", "no heartbeat from an ArduPilot or PX4 autopilot")
        for stream in autopilot.silent_streams(self._now, STREAM_SILENCE):
            self._ask(f"stream {stream}", self._requests.stream, stream, STREAMS[stream])
        if not tick or not orders:
            source = "ground station" if tick else "simulator"
            return self._stuck("connecting", f"no word from the {source}")
        own = self.own = autopilot.own(tick)
        if own is None:
            return self._stuck("connecting", "the autopilot gives no position yet")

        # Stamps show only state that becomes late: not commands, nor a link that always was.
        self._link_is_slow = is_slow(autopilot.round_trip.seconds, orders.scenario.clock.period)
        if self._link_is_slow or self._is_ping_due(tick, news.tick_age, orders):
            self._out.append(ping := self._requests.ping(self._now))
            autopilot.pings.append(ping.ts1)

        # Nothing is set, armed or commanded on a vehicle that the simulator is not driving.
        if not (self._vouched and autopilot.armed):
            self._vouched = news.tick_age < RETRY and autopilot.echoes(tick, own)
        if not self._vouched:
            return self._stuck("checking", "the autopilot's GPS does not echo the simulator")
        if not self._checked and (phase := self._check_parameters(firmware, orders)):
            return phase

        goal = choose_goal(self.vehicle, orders.direction, tick.episode, tick.role)
        goal = self._heed_autopilot(goal, orders)
        if autopilot.armed or goal == "stage":
            goal = self._apply_failsafes(goal, news, orders, runner)
        if not autopilot.armed and goal != "stage":
            self._asked_mode = None
            return "ready"
        match goal:
            case "stage":
                return self._stage(firmware, tick, orders, own)
            case "play":
                return self._play(firmware, orders)
        self._want_mode(firmware, goal)
        return "landing" if goal == "land" else "holding"

    def _apply_failsafes(
        self, goal: Goal, news: News, orders: Orders, runner: Decider | None
    ) -> Goal:
        if goal in ("stage", "play"):
            self.problem = self._find_fault(news, orders, runner)
        may_fly = respond(bool(self.problem), ground_silence=news.orders_age) == FLY
        if goal == "play" and may_fly and runner and news.tick and self.own is not None:
            if not news.tick_age:  # one tick gets one decision, however often the agent wakes
                self._decide(runner, self.own, news.tick)
            self.problem = self._model_fault
        if not (self.problem and self.autopilot.armed):
            self._failsafe_since = math.inf
        elif self._failsafe_since > self._now:
            self._failsafe_since = self._now
            self.failsafes += 1
        response = respond(bool(self.problem), self._now - self._failsafe_since, news.orders_age)
        if response == FLY or goal == "land":
            return goal
        return "land" if response == LAND else "hold"

    def _decide(self, runner: Decider, own: np.ndarray, tick: Tick) -> None:
        try:
            self.decision = runner.decide(own, tick.contacts, **tick.extras)
            self._model_fault = ""
        except ModelError as error:
            self._model_fault = str(error)

    def _check_parameters(self, firmware: Firmware, orders: Orders) -> AgentPhase | None:
        known = self.autopilot.parameters
        wrong = parameters.unsettled(firmware.parameters(orders.scenario), known)
        if not wrong:
            self._checked = True
            return None
        if self._checking_since is None:
            self._checking_since = self._now
        if self._is_due("parameters"):
            for parameter in wrong:
                self._out += parameters.settle(parameter, known, firmware, self._requests)
        given_up = self._now - self._checking_since > PARAMETER_PATIENCE
        return self._stuck(
            "failed" if given_up else "checking", parameters.describe(wrong[0], known)
        )

    def _heed_autopilot(self, goal: Goal, orders: Orders) -> Goal:
        """Notice a mode that the agent did not ask for. A landing so begun is not fought."""
        autopilot, episode = self.autopilot, orders.direction.episode
        if autopilot.mode == self._asked_mode:
            self._followed = True
        elif self._followed and self._asked_mode and autopilot.armed:
            self._followed = False
            self.failsafes += goal in ("stage", "play") and self._failsafe_since == math.inf
            if autopilot.mode == "land":
                self._yielded_episode = episode
        return "land" if self._yielded_episode == episode else goal

    def _find_fault(self, news: News, orders: Orders, runner: Decider | None) -> str:
        period = orders.scenario.clock.period
        timeout = input_timeout(period)
        if news.tick_age > timeout:
            return "no word from the simulator"
        if news.tick and is_slow(news.tick.round_trip, period):
            return "the simulator's ticks come late"
        if self.autopilot.state_age(self._now) > timeout:
            return "the autopilot's state is stale"
        if self._link_is_slow:
            return "the autopilot answers too slowly"
        if self.own is None or not math.isfinite(sum(self.own.tolist())):
            return "the autopilot's state is not finite"
        return self._lack(runner)

    def _lack(self, runner: Decider | None) -> str:
        return "" if runner else "no model is loaded"

    def _is_ping_due(self, tick: Tick, tick_age: float, orders: Orders) -> bool:
        """In play it goes by the step, so that a seed repeats however long staging took."""
        if tick.step is None:
            return self._is_due("ping")
        steps = max(orders.scenario.clock.steps_in(RETRY), 1)
        return not tick_age and (tick.step + self.vehicle) % steps == 0

    def _stage(self, firmware: Firmware, tick: Tick, orders: Orders, own: np.ndarray) -> AgentPhase:
        autopilot = self.autopilot
        *start, yaw = orders.start
        on_ground = -own[col.DOWN] < TAKE_OFF_HEIGHT / 2
        if on_ground:
            start = [float(own[col.NORTH]), float(own[col.EAST]), start[col.DOWN]]
        if firmware.needs_take_off_command and not autopilot.flying:
            if autopilot.armed and autopilot.mode == "commanded":
                self._ask("take off", self._requests.take_off, TAKE_OFF_HEIGHT)
        else:
            # It goes before the request for the mode, which PX4 grants only to a live stream.
            self._out.append(self._requests.go_to(to_fix(tick.origin, *start), yaw))
        self._want_mode(firmware, "commanded")
        if not autopilot.armed:
            if autopilot.mode == "commanded":
                self._ask("arm", self._requests.arm)
            if self._arming_since is None:
                self._arming_since = self._now
            given_up = self._now - self._arming_since > ARMING_PATIENCE
            return self._stuck("failed" if given_up else "arming", "the autopilot has not armed")
        self._arming_since = None
        autopilot.forget_complaints()
        if on_ground:
            return "taking off"
        errors = (
            math.dist(own[col.POSITION], start),
            math.hypot(*own[col.VELOCITY]),
            abs(wrap_angle(own[col.YAW] - yaw)),
        )
        settled = all(error < limit for error, limit in zip(errors, AT_START, strict=True))
        return "at start" if settled and autopilot.mode == "commanded" else "going to start"

    def _play(self, firmware: Firmware, orders: Orders) -> AgentPhase:
        if self.decision:
            roll, pitch, yaw, thrust = self.decision.command
            throttle = thrust * orders.scenario.airframe_of(orders.team).hover_throttle
            self._out.append(self._requests.rates(roll, pitch, yaw, throttle))
            self._want_mode(firmware, "commanded")
        return "playing"

    def _want_mode(self, firmware: Firmware, mode: Mode) -> None:
        changed = mode != self._asked_mode
        if changed:
            self._asked_mode, self._followed = mode, False
        # A new wish always goes out, as the last heartbeat may be older than the last request.
        if changed or self.autopilot.mode != mode:
            self._out.append(self._requests.mode(firmware, mode))

    def _stuck(self, phase: AgentPhase, problem: str) -> AgentPhase:
        words = ", ".join(f'"{complaint}"' for complaint in self.autopilot.complaints(self._now))
        self.problem = f"{problem}; it last said {words}" if words else problem
        return phase

    def _ask(self, topic: str, request: Callable[..., Message], *arguments: float) -> None:
        if self._is_due(topic):
            self._out.append(request(*arguments))

    def _is_due(self, topic: str, interval: float = RETRY) -> bool:
        if self._now - self._asked.get(topic, -math.inf) < interval - 1e-6:
            return False
        self._asked[topic] = self._now
        return True
