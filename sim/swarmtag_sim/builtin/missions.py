"""MAVLink's mission protocol, for a vehicle whose mission, fence and rally points stay empty."""

from swarmtag_core.mavlink import Message, mav

REQUESTS = {
    mav.MAVLINK_MSG_ID_MISSION_REQUEST_LIST,
    mav.MAVLINK_MSG_ID_MISSION_COUNT,
    mav.MAVLINK_MSG_ID_MISSION_CLEAR_ALL,
}


def serve(request: Message) -> Message:
    asker = request.get_srcSystem(), request.get_srcComponent()
    if request.id == mav.MAVLINK_MSG_ID_MISSION_REQUEST_LIST:
        return mav.MAVLink_mission_count_message(*asker, 0, request.mission_type)
    is_upload = request.id == mav.MAVLINK_MSG_ID_MISSION_COUNT and request.count
    result = mav.MAV_MISSION_UNSUPPORTED if is_upload else mav.MAV_MISSION_ACCEPTED
    return mav.MAVLink_mission_ack_message(*asker, result, request.mission_type)
