"""The agent of a vehicle that a user's program flies in play. It does the rest as usual."""

import time

import zmq
from msgspec.structs import replace

from swarmtag_core import columns as col
from swarmtag_core.firmware.interface import Firmware
from swarmtag_core.game.observation import extra_shapes
from swarmtag_core.game.scenario import Pillar
from swarmtag_core.live.client import ClientStep, Contact, Marker
from swarmtag_core.live.messages import AgentPhase, Answer, Orders, Tick, unpack_array
from swarmtag_core.live.plan import Instance
from swarmtag_core.live.radio import limit_message
from swarmtag_core.mavlink import Message
from swarmtag_core.polling import Poller
from swarmtag_onboard.agent import Agent
from swarmtag_onboard.autopilot import STREAMS
from swarmtag_onboard.pilot import Decider, News, Pilot
from swarmtag_onboard.program_link import PATIENCE, ClientServer, SharedAutopilot

ARRIVAL_PATIENCE = 60.0  # s for a program to connect, before the vehicle counts as failed
ANSWER_SHARE = 0.6  # of a step in real time, for which a client's answer is awaited


class ExternalPilot(Pilot):
    absence = ""  # why no program can fly it now
    awaited = True  # until a program has first come
    has_setpoint = False  # from the program, since the last step
    _asked_for_streams = False

    def _advance(self, news: News, runner: Decider | None) -> AgentPhase:
        # The stock streams are not silent, but may be too slow.
        if self.autopilot.firmware and not self._asked_for_streams:
            self._asked_for_streams = True
            self._out += [self._requests.stream(*each) for each in STREAMS.items()]
        phase = super()._advance(news, runner)
        if phase == "ready" and self.awaited:
            self.problem = self.absence
            return "failed" if self._now > ARRIVAL_PATIENCE else "connecting"
        return phase

    def _lack(self, runner: Decider | None) -> str:
        return self.absence

    def _play(self, firmware: Firmware, orders: Orders) -> AgentPhase:
        """A setpoint brings the mode that follows it. Any other mode is the program's affair."""
        if self.has_setpoint:
            self._want_mode(firmware, "commanded")
        else:
            self._asked_mode = None
        return "playing"


class ExternalAgent(Agent):
    PILOT = ExternalPilot
    _pilot: ExternalPilot

    def __init__(self, instance: Instance, simulator: str, ground: str, keys: str | None) -> None:
        self._poller = Poller()
        self._autopilot = SharedAutopilot(instance, self._poller)
        self._client = ClientServer(instance, self._poller)
        self._awaited, self._present = True, False
        super().__init__(instance.vehicle, self._autopilot, simulator, ground, None, keys)

    def _wait(self, seconds: float) -> None:
        """In lockstep a program is served only within a step, so that it cannot overtake one."""
        if self._pace and self._pace.lockstep:
            super()._wait(seconds)
            return
        deadline = time.monotonic() + seconds
        sources = [(self._simulator.socket, zmq.POLLIN), (self._poller.fileno(), zmq.POLLIN)]
        while not self._simulator.wait(0) and (left := deadline - time.monotonic()) > 0:
            zmq.zmq_poll(sources, round(left * 1000) + 1)
            self._poller.serve()

    def _think(
        self, pace: Tick | None, tick: Tick | None, heard: list[Message], orders: Orders | None
    ) -> list[Message]:
        if tick and (known := orders or self._orders):
            self._consult(tick, known)
        pilot, autopilot = self._pilot, self._autopilot
        pilot.absence, pilot.awaited = self._find_absence(), self._awaited
        pilot.has_setpoint, autopilot.has_setpoint = autopilot.has_setpoint, False
        return super()._think(pace, tick, heard, orders)

    def _answer(self, pace: Tick, last_frame: int | None) -> Answer:
        client = self._client
        return replace(
            super()._answer(pace, last_frame),
            decided=client.answered == pace.time if client.used else self._present,
            dropped=pace.role == "in play" and not self._present,
        )

    def _message(self) -> bytes:
        message, self._client.message = self._client.message, []
        return limit_message(message)

    def _consult(self, tick: Tick, orders: Orders) -> None:
        """Give the program its step, and serve it until it has answered or its time is up."""
        client, period = self._client, orders.scenario.clock.period
        self._autopilot.in_play = tick.role == "in play" and not self._pilot.problem
        client.send(_describe(self._pilot.vehicle, tick, orders))
        if client.responsive:
            seconds = PATIENCE if tick.lockstep else ANSWER_SHARE * period
        else:  # lockstep keeps to the wall clock for a program that is to come, or has no client
            seconds = period * (tick.lockstep and (self._awaited or self._present))
        deadline, had_client = time.monotonic() + seconds, client.connected
        while client.answered != tick.time and client.connected == had_client:
            if (left := deadline - time.monotonic()) <= 0:
                break
            self._poller.serve(left)
        self._poller.serve()

    def _find_absence(self) -> str:
        client = self._client
        self._present = client.responsive if client.used else self._autopilot.server.in_use
        self._awaited &= not self._present
        if self._present:
            return ""
        if client.connected:
            return "its program does not answer its client"
        if self._awaited:
            return "no program has connected, at the addresses in the run's external.json"
        return "its program has gone"


def _describe(vehicle: int, tick: Tick, orders: Orders) -> ClientStep:
    contacts = [
        Contact(
            tuple(row[col.POSITION]),
            tuple(row[col.VELOCITY]),
            row[col.HEADING],
            bool(row[col.OPPONENT]),
        )
        for row in unpack_array(tick.contacts, col.CONTACT_SIZE).tolist()
    ]
    senses = orders.scenario.team(orders.team).senses
    sensed = {
        name: [row[: col.PRESENT] for row in unpack_array(data, width).tolist() if row[col.PRESENT]]
        for name, (_, width) in extra_shapes(senses).items()
        if (data := tick.extras.get(name))
    }
    markers = [
        Marker((north, east, down), radius, int(kind), int(team), value)
        for north, east, down, radius, kind, team, value in sensed.get("markers", ())
    ]
    pillars = [Pillar(*row) for row in sensed.get("pillars", ())]
    direction = orders.direction
    return ClientStep(
        vehicle, tick.time, direction.episode, direction.phase, tick.role, orders.start,
        tick.held, tick.time_left, contacts, markers, pillars, sensed.get("messages", []),
        senses.message_size,
    )  # fmt: skip
