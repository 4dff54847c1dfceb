import asyncio
import hashlib
import json
import shutil
import subprocess

import onnx
import pytest

from swarmtag_core.boards.messages import Identity, Slot, Stage
from swarmtag_core.boards.signatures import NAMESPACE
from swarmtag_core.errors import InputError
from swarmtag_core.live.keys import make_fleet_key
from swarmtag_core.policy import external_data
from swarmtag_core.policy.model import Policy
from swarmtag_ground.flashing.board import UPDATER, load_boards
from swarmtag_ground.flashing.signing import find_signature, make_signers
from swarmtag_ground.flashing.wheels import Target
from swarmtag_models.policies import SHIPPED

GOOD = SHIPPED["chaser"].read_bytes()
ALTERED = GOOD.replace(b"pytorch", b"qytorch", 1)  # it still passes its self-test


def with_outside_file(path, in_node=False):
    model = onnx.load_from_string(GOOD)
    tensor = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    path.write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, str(path))
    tensor.ClearField("raw_data")
    if in_node:
        model.graph.node.insert(
            0, onnx.helper.make_node("Constant", [], [tensor.name], value=tensor)
        )
        model.graph.initializer.remove(tensor)
    return model.SerializeToString()


def with_wrong_card():
    model = onnx.load_from_string(GOOD)
    card = json.loads(model.metadata_props[0].value)
    card["examples"][0]["command"][0] += 0.01
    model.metadata_props[0].value = json.dumps(card)
    return model.SerializeToString()


def files(host):
    return {path: path.read_bytes() for path in host.root.rglob("*") if path.is_file()}


def test_the_board_itself_refuses_each_bad_model(lab, tmp_path, monkeypatch):
    """The requests go straight to the board, past the ground machine's own checks."""
    monkeypatch.setenv("SWARMTAG_SSH_CONFIG", str(lab.config))
    ours, theirs = lab.folder / "keys", tmp_path / "keys"
    key = make_fleet_key(theirs).peer(3)
    identity = Identity(3, "blue", make_signers(theirs), key.hub_public)

    def request(model, signed=None, by=ours, hashed=None):
        signature = find_signature(signed or model, tmp_path / "m", by) if by else b""
        slot = Slot(hashlib.sha256(hashed or model).hexdigest(), "bad.onnx", 0)
        return Stage(slot, model, signature, identity, key)

    cases = {
        "hash is not what it was": request(GOOD[:-100], hashed=GOOD),
        "cut short": request(GOOD[:-100]),
        "altered after it was signed": request(ALTERED, signed=GOOD),
        "is not signed": request(GOOD, by=None),
        "no signature of a known key": request(GOOD, by=theirs),
        "refers to outside files": request(with_outside_file(tmp_path / "weights")),
        "fails its self-test": request(with_wrong_card()),
    }
    before = files(lab.hosts[2])

    async def converse():
        (board,) = load_boards(lab.fleet, "blue", patience=120)
        await board.claim()
        await board.enter(UPDATER)
        for cause, case in cases.items():
            with pytest.raises(InputError, match=f"bad.onnx.*{cause}"):
                await board.ask(case)
        await board.leave()

    asyncio.run(converse())
    assert files(lab.hosts[2]) == before


def test_a_signature_beside_the_model_is_used(lab, tmp_path, monkeypatch):
    keys = shutil.copytree(lab.folder / "keys", tmp_path / "keys")
    monkeypatch.setitem(lab.environment, "SWARMTAG_KEYS", str(keys))
    signer = (keys / "signing").rename(tmp_path / "release")
    (model := tmp_path / "mine.onnx").write_bytes(GOOD)
    assert f"{model} is not signed" in lab.cli("flash", model, status=2)[1]

    sign = ["ssh-keygen", "-q", "-Y", "sign", "-n", NAMESPACE, "-f", signer, model]
    subprocess.run(sign, check=True)
    model.write_bytes(ALTERED)
    assert f"{model} was altered" in lab.cli("flash", model, status=2)[1]
    model.write_bytes(GOOD)
    for text in (tmp_path / "mine.onnx.sig", keys / "allowed_signers"):
        text.write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))
    lab.cli("flash", model, "--team", "blue")
    assert lab.hosts[2].model() == "mine.onnx"


def test_another_ground_machine_must_reset_a_board(lab, tmp_path, monkeypatch):
    monkeypatch.setitem(lab.environment, "SWARMTAG_KEYS", str(tmp_path / "keys"))
    assert "--reset" in lab.cli("flash", "chaser", "--team", "blue", status=2)[1]
    lab.cli("flash", "chaser", "--team", "blue", "--reset")
    lab.cli("boards", "--team", "blue")


@pytest.mark.parametrize("in_node", [False, True])
def test_a_model_may_not_read_a_file(tmp_path, in_node):
    with pytest.raises(InputError, match="refers to outside files"):
        Policy(with_outside_file(tmp_path / "weights", in_node), "m.onnx")


def test_every_place_for_a_tensor_is_searched():
    def reaches_tensor(kind, seen=()):
        parts = (field.message_type for field in kind.fields if field.message_type)
        return kind.name == "TensorProto" or any(
            reaches_tensor(part, (*seen, kind)) for part in parts if part not in seen
        )

    for name, parts in external_data.PARTS.items():
        fields = (f for f in getattr(onnx, name).DESCRIPTOR.fields if f.message_type)
        assert parts == {
            f.number: f.message_type.name for f in fields if reaches_tensor(f.message_type)
        }


def test_wheels_are_chosen_for_the_boards_system():
    options = Target("aarch64", (3, 10), "glibc-2.35").pip_options()
    assert {"--platform=manylinux_2_28_aarch64", "--python-version=3.10"} <= set(options)
    assert "--platform=manylinux_2_36_aarch64" not in options
    with pytest.raises(InputError, match="64-bit"):
        Target("32-bit aarch64", (3, 11), "glibc-2.36").pip_options()
