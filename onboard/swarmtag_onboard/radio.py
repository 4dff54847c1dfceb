"""Puts what an agent hears on the team radio among the inputs of its tick."""

import struct

from msgspec.structs import replace

from swarmtag_core.game.scenario import Radio
from swarmtag_core.live.messages import Listener, Tick
from swarmtag_core.live.radio import RadioPort

PATIENCE = 1.0  # s in lockstep, for a message that the simulator knows to have been sent
FLOAT, PRESENT = 4, struct.pack("<f", 1)


class AgentRadio:
    """Its port opens only once a scenario gives the team a radio."""

    def __init__(self, vehicle: int, simulator: str) -> None:
        self._vehicle, self._host = vehicle, simulator.removeprefix("tcp://").rpartition(":")[0]
        self.settings: Radio | None = None
        self._port: RadioPort | None = None

    @property
    def listener(self) -> Listener | None:
        return self._port.listener if self._port else None

    def close(self) -> None:
        if self._port:
            self._port.close()
        self._port = None

    def hear(self, tick: Tick) -> Tick:
        if self.settings and not self._port:  # a tick shows that there is a route
            self._port = RadioPort(self._vehicle, self._host)
        if not (tick.radio and self._port and self.settings):
            return tick
        length = FLOAT * self.settings.size
        heard = self._port.receive(tick.radio, tick.episode, PATIENCE * tick.lockstep)
        slots = b"".join(message + PRESENT for message in heard if len(message) == length)
        slots = slots.ljust(self.settings.mates * (length + FLOAT), b"\0")
        return replace(tick, extras={**tick.extras, "messages": slots})

    def send(self, tick: Tick | None, message: bytes) -> bool:
        """Whether it went out."""
        if not (message and self._port and tick and tick.radio and tick.step is not None):
            return False
        self._port.send(tick.radio.listeners, tick.episode, tick.step, message)
        return True
