"""The agent process: sockets and a clock around the pilot."""

import math
import os
import threading
import time
from pathlib import Path
from typing import NoReturn

from swarmtag_core.errors import InputError
from swarmtag_core.game.fault_schedule import COMMANDS, ORDERS, REPORTS, STATE, draw_schedule
from swarmtag_core.live.failsafes import input_timeout
from swarmtag_core.live.messages import NO_EPISODE, Answer, Orders, Report, Tick, pack_array
from swarmtag_core.live.sockets import Spoke
from swarmtag_core.mavlink import AGENT_COMPONENT, AUTOPILOT_COMPONENT, Message
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.transports import Transport
from swarmtag_core.policy.model import Policy
from swarmtag_onboard.autopilot import HEARD, STREAMS
from swarmtag_onboard.clock import VehicleClock
from swarmtag_onboard.fault_injector import FaultInjector
from swarmtag_onboard.model_source import ModelSource, OneModel
from swarmtag_onboard.pilot import News, Pilot
from swarmtag_onboard.policy_runner import PolicyRunner, exit_on_hang
from swarmtag_onboard.radio import AgentRadio

IDLE_WAKE = 0.2  # s between steps while no ticks come
FRAME_PATIENCE = 1.0  # s for a MAVLink frame that the simulator says is on its way


class Agent:
    PILOT = Pilot

    def __init__(
        self,
        vehicle: int,
        link: str | Transport,
        simulator: str,
        ground: str,
        models: ModelSource | None,  # None for one that flies no model
        keys: str | None = None,
    ) -> None:
        self._pilot = self.PILOT(vehicle)
        self._models = models
        self._link = Link(
            link, vehicle, AGENT_COMPONENT, HEARD, STREAMS, sender=(vehicle, AUTOPILOT_COMPONENT)
        )
        self._simulator = Spoke(simulator, vehicle, Tick, keys)
        self._ground = Spoke(ground, vehicle, Orders, keys)
        self._radio = AgentRadio(vehicle, simulator)
        self._spoke = False  # in this step
        self._clock = VehicleClock(time.monotonic())
        self._pace: Tick | None = None  # the last tick, before any scheduled fault
        self._faults: FaultInjector | None = None
        self._tick: Tick | None = None
        self._orders: Orders | None = None
        self._tick_at = self._orders_at = -math.inf
        self._runner: PolicyRunner | None = None
        self._model_problem = ""

    @property
    def armed(self) -> bool:
        """By the autopilot's last word."""
        return self._pilot.autopilot.armed

    @property
    def heard(self) -> int:
        """Frames from the autopilot so far."""
        return self._link.heard

    @property
    def _period(self) -> float:
        return self._orders.scenario.clock.period if self._orders else IDLE_WAKE

    def run(self) -> NoReturn:
        threading.Thread(target=exit_on_hang, args=(lambda: self._runner,), daemon=True).start()
        while True:
            self._wait(self._time_to_deadline())
            self.step()

    def _wait(self, seconds: float) -> None:
        self._simulator.wait(seconds)

    def _time_to_deadline(self) -> float:
        """Until a silence of the simulator or of the autopilot would set off a failsafe."""
        now, timeout = self._clock.now, input_timeout(self._period)
        ages = (now - self._tick_at, self._pilot.autopilot.state_age(now))
        ahead = [timeout - age for age in ages if age <= timeout]
        return min(ahead) + 0.005 if ahead else IDLE_WAKE

    def step(self) -> None:
        """Deal with all that has arrived."""
        pace = self._next_tick()
        self._clock.advance(time.monotonic(), pace, self._period)
        heard = self._link.receive_through(pace.last_frame if pace else None, FRAME_PATIENCE)
        tick, orders = pace, self._ground.newest()
        if faults := self._faults:
            tick = pace and faults.carry_tick(pace)
            heard, orders = faults.carry(STATE, heard), faults.carry_newest(ORDERS, orders)

        if faults and faults.dead:
            self._forget()
            messages, report = [], None
        else:
            tick = tick and self._radio.hear(tick)
            messages, report = self._think(pace, tick, heard, orders), self._report()
        if faults:
            messages, report = (
                faults.carry(COMMANDS, messages),
                faults.carry_newest(REPORTS, report),
            )

        self._link.send(messages)
        self._spoke = self._radio.send(pace, self._message())
        if pace:
            self._simulator.send(self._answer(pace, self._link.last_sent if messages else None))
        if report:
            self._ground.send(report)

    def _answer(self, pace: Tick, last_frame: int | None) -> Answer:
        decided = self._pilot.decision is not None
        return Answer(
            pace.time, decided, last_frame, self._pilot.failsafes,
            listener=self._radio.listener, spoke=self._spoke,
        )  # fmt: skip

    def _message(self) -> bytes:
        """For the team radio, in this step."""
        return self._pilot.decision.sent if self._pilot.decision else b""

    def _next_tick(self) -> Tick | None:
        tick, last = self._simulator.newest(), self._pace
        if tick and last and tick.origin != last.origin:  # another run, whose clocks start afresh
            self._forget()
            self._radio.close()  # so that it has a new key, and none of the last run's messages
            self._clock, self._faults = VehicleClock(time.monotonic()), None
        elif not tick or (last and tick.time <= last.time):
            return None
        self._pace = tick
        return tick

    def _think(
        self, pace: Tick | None, tick: Tick | None, heard: list[Message], orders: Orders | None
    ) -> list[Message]:
        clock, autopilot = self._clock, self._pilot.autopilot
        stamp = max([getattr(message, "time_boot_ms", 0) for message in heard], default=0) / 1000
        heard_at = clock.date(stamp) if stamp else clock.now
        for message in heard:
            autopilot.hear(message, heard_at)
        clock.follow_autopilot(autopilot.time, pace)
        if tick:
            self._tick, self._tick_at = tick, clock.now
        if orders:
            self._take_orders(orders)
        if self._runner and tick:
            self._runner.keep_pace(tick.lockstep)

        # The age of a tick is zero only in the step that it arrives in.
        tick_age = 0.0 if tick else max(clock.now - self._tick_at, 1e-9)
        news = News(self._tick, tick_age, self._orders, clock.now - self._orders_at)
        return self._pilot.step(clock.now, news, self._runner)

    def _forget(self) -> None:
        """All that a new process would not know."""
        self._pilot = self.PILOT(self._pilot.vehicle)
        self._tick = self._orders = None
        self._clock.forget_stamps()

    def _take_orders(self, orders: Orders) -> None:
        last, self._orders, self._orders_at = self._orders, orders, self._clock.now
        if last and _runner_key(last) == _runner_key(orders):
            return
        scenario, episode = orders.scenario, orders.direction.episode
        self._radio.settings = scenario.team(orders.team).senses.radio
        self._faults = None
        if scenario.faults:
            schedule = draw_schedule(scenario, orders.seed, episode, orders.index)
            self._faults = FaultInjector(schedule, episode)
        if not self._models:
            return
        try:
            loaded = self._runner.policy if self._runner else None
            if not loaded or loaded.sha256 != orders.policy:
                loaded = self._models.take(orders.policy)
            loaded.check_fit(scenario, orders.team)
            self._runner, self._model_problem = PolicyRunner(loaded, scenario, orders.team), ""
        except InputError as error:
            self._runner, self._model_problem = None, str(error)

    def _report(self) -> Report:
        pilot, link = self._pilot, self._link
        state_age = pilot.autopilot.state_age(self._clock.now)
        return Report(
            time=self._tick.time if self._tick else None,
            episode=self._orders.direction.episode if self._orders else NO_EPISODE,
            phase="failed" if self._model_problem else pilot.phase,
            problem=self._model_problem or pilot.problem,
            mode=pilot.autopilot.mode or "other",
            armed=pilot.autopilot.armed,
            policy=self._runner.policy.sha256 if self._runner else "",
            state_age=state_age if math.isfinite(state_age) else None,
            link_loss=link.lost / max(link.lost + link.heard, 1),
            failsafes=pilot.failsafes,
            own=b"" if pilot.own is None else pack_array(pilot.own),
            decision=pilot.decision,
        )


def run_agent(
    vehicle: int,
    link: str,
    simulator: str,
    ground: str,
    model: str,
    provider: str,
    keys: str | None,
) -> NoReturn:
    """An agent that is started by hand, on one model file."""
    models, keys = (
        OneModel(Policy.load(Path(model), provider)),
        keys or os.environ.get("SWARMTAG_KEYS"),
    )
    Agent(vehicle, link, simulator, ground, models, keys).run()


def _runner_key(orders: Orders) -> tuple[object, ...]:
    """The part of the orders that calls for a new runner, with a blank memory, when it changes."""
    return orders.policy, orders.team, orders.direction.episode, orders.scenario
