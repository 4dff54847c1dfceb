import hashlib
import itertools
import sys

import pytest

from swarmtag_core.boards.messages import Slot
from swarmtag_core.errors import InputError
from swarmtag_models.policies import SHIPPED
from swarmtag_onboard.board import store as store_module
from swarmtag_onboard.board.store import TRIES, Store


class Cut(BaseException):
    """Stands for a kill: the store catches no such thing."""


def flash(store, name):
    model = SHIPPED[name].read_bytes()
    slot = Slot(hashlib.sha256(model).hexdigest(), name, 0)
    store.keep(slot, model)
    store.prepare(store.promote(slot))
    store.switch()
    store.start()
    store.tidy()
    return slot


def held(store):
    record = store.read()
    return record.current.name, record.previous and record.previous.name


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    flash(store, "hover")
    flash(store, "evader")
    return store


def test_it_keeps_two_models(store, tmp_path):
    flash(store, "chaser")
    flash(store, "chaser")
    assert held(store) == ("chaser", "evader")
    assert len(list((tmp_path / "models").iterdir())) == 2


def test_a_flash_may_be_cut_before_any_call_to_the_disk(store):
    outcomes = set()
    for point in itertools.count():
        calls = itertools.count()

        def cut(frame, event, function, calls=calls, point=point):
            disk = ("open", "write", "flush", "fsync", "replace", "unlink", "mkdir")
            if event == "c_call" and function.__name__ in disk and next(calls) == point:
                raise Cut

        sys.setprofile(cut)
        try:
            flash(store, "chaser")
            break
        except Cut:
            assert store.start().sha256 == store.read().current.sha256
            assert store.holds(store.read().previous)
            outcomes.add(held(store))
        finally:
            sys.setprofile(None)
        flash(store, "hover")
        flash(store, "evader")
    assert outcomes == {("evader", "hover"), ("chaser", "evader")}


def test_it_falls_back_from_a_damaged_model(store, tmp_path):
    (tmp_path / "models" / f"{store.read().current.sha256}.onnx").write_bytes(b"")
    assert store.start().name == "hover"
    assert held(store) == ("hover", None)
    assert "evader" in store.read().fell_back


def test_it_falls_back_from_a_model_that_crashes_the_runtime(store, monkeypatch):
    def crash(*_):
        raise Cut

    with monkeypatch.context() as patch:
        patch.setattr(store_module, "Policy", crash)
        for _ in range(TRIES):
            with pytest.raises(Cut):
                store.start()
    assert store.start().name == "hover"


def test_a_damaged_model_never_displaces_a_whole_one(store, tmp_path):
    (tmp_path / "models" / f"{store.read().current.sha256}.onnx").unlink()
    flash(store, "chaser")
    assert held(store) == ("chaser", "hover")


def test_an_empty_store_says_so(tmp_path):
    with pytest.raises(InputError, match="no model"):
        Store(tmp_path).start()
