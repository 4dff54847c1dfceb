import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core.frames import SITE, from_fix, to_fix, wrap_angle

places = st.tuples(*[st.floats(-10_000, 10_000)] * 3)


def test_north_east_and_up_raise_latitude_longitude_and_altitude():
    fix = to_fix(SITE, 1113.19, 753.5, -60)  # a hundredth of a degree each way, at this latitude
    assert fix.latitude - SITE.latitude == pytest.approx(100_000, abs=10)
    assert fix.longitude - SITE.longitude == pytest.approx(100_000, abs=10)
    assert fix.altitude == 60_000


@given(places, places)
def test_a_place_comes_back_within_a_centimetre_and_alike_from_any_origin(place, offset):
    origin = to_fix(SITE, *offset)
    back = from_fix(origin, *to_fix(origin, *place))
    assert back == pytest.approx(place, abs=0.01)
    assert back == from_fix(SITE, *to_fix(SITE, *place))


@given(st.floats(-100, 100))
def test_a_wrapped_angle_points_the_same_way(angle):
    wrapped = wrap_angle(angle)
    assert abs(wrapped) <= math.pi
    assert math.cos(wrapped - angle) == pytest.approx(1)
