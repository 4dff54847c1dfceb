import contextlib

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core.errors import InputError
from swarmtag_core.live.fleet import Fleet, Vehicle, load_fleet
from swarmtag_ground.flashing.board import load_boards

BOARD = {"id": 1, "team": "red", "host": "jetson-1"}
SHELL_HOSTS = ("a;touch x", "$(touch x)", "`x`", "-oProxyCommand=x", "a\n", "")
VALUES = st.text(max_size=8) | st.floats() | st.integers(-9, 300) | st.lists(st.booleans())


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("fleet") / "fleet.toml"

    def load(*vehicles, **fields):
        path.write_text(tomli_w.dumps({"vehicle": vehicles} | fields), encoding="utf-8")
        return [board.vehicle for board in load_boards(path, None, 1)]

    return load


def test_a_file_saved_on_windows_reads_alike(tmp_path):
    (path := tmp_path / "équipe rouge.toml").write_bytes(
        b'\xef\xbb\xbf[[vehicle]]\r\nid = 1.0\r\nteam = "Red"\r\nhost = "jetson-1"\r\n'
    )
    assert load_fleet(path) == Fleet(vehicle=(Vehicle(**BOARD),))


@pytest.mark.parametrize("host", ["pi@10.0.0.2", "ssh://pi@shelf.lab:2222", "fd00::1", "a_b"])
def test_hosts_are_written_as_for_ssh(load, host):
    assert load(BOARD | {"host": host})[0].host == host


@pytest.mark.parametrize("provider", ["cuda", "CUDA", "cudaexecutionprovider"])
def test_a_provider_may_be_named_for_short(load, provider):
    assert load(BOARD | {"provider": provider})[0].provider == "CUDAExecutionProvider"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        *(({"host": host}, "is no host name") for host in SHELL_HOSTS),
        ({"hots": "a"}, "Did you mean 'host'"),
        ({"team": "bleu"}, "Did you mean 'blue'"),
        ({"provider": "tensort"}, "Did you mean 'tensorrt'"),
        ({"id": 255}, "at least 1 and at most 254"),
        ({"python": "python3\0"}, "control character"),
        ({"wheels": "~nobody-at-all/wheels"}, "is no folder"),
    ],
)
def test_a_wrong_field_is_named(load, change, cause):
    with pytest.raises(InputError, match=cause):
        load(BOARD | change)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (BOARD | {"host": "other"}, "2 vehicles have the id 1"),
        (BOARD | {"id": 2}, "2 vehicles have the host jetson-1"),
        ({"id": 2, "team": "red", "provider": "cuda"}, "give host too"),
    ],
)
def test_a_contradiction_is_named(load, second, cause):
    with pytest.raises(InputError, match=cause):
        load(BOARD, second)


@pytest.mark.parametrize("field", ["link", "controller"])
def test_two_vehicles_cannot_share_an_autopilot(load, field):
    shared = {field: "udpout:127.0.0.1:15900"}
    with pytest.raises(InputError, match=f"2 vehicles have the {field}"):
        load(BOARD | shared, {"id": 2, "team": "red"} | shared)


def test_a_wheel_that_is_cut_short_is_named(load, tmp_path):
    (tmp_path / "numpy.whl").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match=r"numpy\.whl is not a whole wheel"):
        load(BOARD | {"wheels": str(tmp_path)})


@pytest.mark.parametrize("address", ["0.0.0.0", "10.0.0.1:5000", "tcp://ground", "", "a..b"])
def test_the_ground_address_is_one_that_a_board_could_use(load, address):
    with pytest.raises(InputError, match="ground cannot be"):
        load(BOARD, ground=address)


@given(
    st.dictionaries(st.sampled_from(Vehicle.__struct_fields__), VALUES, max_size=2),
    st.dictionaries(st.sampled_from(Fleet.__struct_fields__), VALUES, max_size=1),
)
def test_any_value_is_taken_or_explained(load, changes, fields):
    with contextlib.suppress(InputError):
        (vehicle,) = load(BOARD | changes, **fields)
        assert type(vehicle.id) is int and vehicle.host.isprintable() and " " not in vehicle.host
