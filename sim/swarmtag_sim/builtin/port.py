"""One MAVLink port of the built-in autopilot: it passes each message on, and sends the answers."""

from itertools import batched

from swarmtag_core.mavlink import AGENT_COMPONENT, AUTOPILOT_COMPONENT, Message, mav
from swarmtag_core.mavlink.link import Link
from swarmtag_sim.builtin import missions, parameters
from swarmtag_sim.builtin.commander import Commander
from swarmtag_sim.builtin.commands import COMMANDS, read_arguments, set_mode
from swarmtag_sim.builtin.setpoints import READERS
from swarmtag_sim.builtin.streams import STREAM_COMMANDS, Streams

FRAME_PATIENCE = 1.0  # s for a frame that the agent says is on its way
DATAGRAM = 16  # messages at most, since MAVSDK cuts a long datagram short
HEARD = {
    *READERS,
    *parameters.REQUESTS,
    *missions.REQUESTS,
    mav.MAVLINK_MSG_ID_HEARTBEAT,
    mav.MAVLINK_MSG_ID_TIMESYNC,
    mav.MAVLINK_MSG_ID_PING,
    mav.MAVLINK_MSG_ID_COMMAND_LONG,
    mav.MAVLINK_MSG_ID_COMMAND_INT,
    mav.MAVLINK_MSG_ID_SET_MODE,
    mav.MAVLINK_MSG_ID_REQUEST_DATA_STREAM,
}


class Port:
    def __init__(self, address: str, vehicle: int, commander: Commander) -> None:
        self.link = Link(address, vehicle, AUTOPILOT_COMPONENT, HEARD)
        self._vehicle, self._commander = vehicle, commander
        self._streams = Streams(commander)
        self._replies: list[Message] = []
        self._serves_station = False  # PX4 makes remarks to a ground station alone

    def listen(self, last_frame: int | None) -> None:
        for message in self.link.receive_through(last_frame, FRAME_PATIENCE):
            # An agent asks for the little that it needs, and would pay for parsing the rest.
            if message.get_srcComponent() != AGENT_COMPONENT:
                self._streams.start_defaults()
            system = getattr(message, "target_system", 0)
            component = getattr(message, "target_component", 0)
            if system in (0, self._vehicle) and component in (0, AUTOPILOT_COMPONENT):
                self._take(message)

    def speak(self) -> bool:
        """Send all that is due. Returns whether anything was, to a peer that has spoken."""
        if not self.link.heard:
            return False
        messages, self._replies = self._replies + self._streams.due(), []
        if self._serves_station and self._commander.remarks:
            messages += [
                mav.MAVLink_statustext_message(mav.MAV_SEVERITY_WARNING, remark.encode())
                for remark in sorted(self._commander.remarks)
            ]
        for datagram in batched(messages, DATAGRAM, strict=False):
            self.link.send(datagram)
        return bool(messages)

    def _take(self, message: Message) -> None:
        commander, reply = self._commander, self._replies.append
        asker = message.get_srcSystem(), message.get_srcComponent()
        match message.id:
            case kind if kind in READERS:
                commander.take_setpoint(message)
            case mav.MAVLINK_MSG_ID_HEARTBEAT if message.type == mav.MAV_TYPE_GCS:
                self._serves_station = True
            case mav.MAVLINK_MSG_ID_HEARTBEAT:  # no agent's, whichever component it claims
                self._streams.start_defaults()
            case mav.MAVLINK_MSG_ID_COMMAND_LONG | mav.MAVLINK_MSG_ID_COMMAND_INT:
                result = self._obey(message)
                reply(mav.MAVLink_command_ack_message(message.command, result, 0, 0, *asker))
            case mav.MAVLINK_MSG_ID_SET_MODE:
                _, _, main, sub = message.custom_mode.to_bytes(4, "little")
                set_mode(commander, message.base_mode, main, sub)
            case mav.MAVLINK_MSG_ID_REQUEST_DATA_STREAM:
                rate = message.req_message_rate if message.start_stop else 0
                self._streams.set_group_rate(message.req_stream_id, rate)
            case mav.MAVLINK_MSG_ID_TIMESYNC if not message.tc1:
                reply(mav.MAVLink_timesync_message(int(commander.now * 1e9), message.ts1))
            case mav.MAVLINK_MSG_ID_PING if not message.target_system:
                reply(mav.MAVLink_ping_message(message.time_usec, message.seq, *asker))
            case kind if kind in parameters.REQUESTS:
                self._replies += parameters.serve(message, commander.parameters)
            case kind if kind in missions.REQUESTS:
                reply(missions.serve(message))

    def _obey(self, message: Message) -> int:
        if message.command in COMMANDS:
            return COMMANDS[message.command](self._commander, read_arguments(message))
        if message.command in STREAM_COMMANDS:
            return STREAM_COMMANDS[message.command](self._streams, read_arguments(message))
        return mav.MAV_RESULT_UNSUPPORTED
