"""Each fault is put into a sound task. The message must name the line that has `# here`."""

import itertools
import textwrap
from pathlib import Path

import pytest

from swarmtag_core.errors import InputError
from swarmtag_sim.tasks import checked

SOUND = """
import numpy as np
from swarmtag.tasks import Task

class Mine(Task):
    size: float = 30.0
    figures = {{"visits": "count", "share": "share"}}
    rewards = {{"near": 1.0}}
    outs = ("home",)
    {body}

    def setup(self):
        self.goal = self.add_markers("goal", radius=self.size)
        self.stay, self.unused = np.zeros((2, *self.in_play.shape))
        self.rngs = [np.random.default_rng(0) for _ in range(self.arenas)]

    def start(self, arena, states, rng):
        self.goal.position[arena] = rng.uniform(-50, -30, 3)
        self.rngs[arena] = rng
        {start}

    def judge(self, before, after):
        near = self.goal.distances(after)[..., 0] * self.in_play
        self.goal.value = [[rng.random()] for rng in self.rngs]
        self.stay += 1
        {judge}
        self.score["visits"] += self.by_team(self.goal.contain(after)[..., 0])
        return {terms}
"""
PARTS = {
    "body": "",
    "start": "self.stay[arena] = 0",
    "judge": "",
    "terms": '{"near": near + self.stay}',
}
NUMBERS = itertools.count()


@pytest.fixture
def check(tmp_path, monkeypatch, paper):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def check(**parts):
        parts = {name: textwrap.indent(text, " " * 8).lstrip() for name, text in parts.items()}
        path = tmp_path / f"task_{next(NUMBERS)}.py"
        path.write_text(text := SOUND.format(**PARTS | parts))
        line = text.count("\n", 0, text.find("# here")) + 1
        check.place = f"{path.name}, line {line}: "
        sizes = {"red": {"size": 2}, "blue": {"size": 2}}
        return checked(paper.changed(task=f"{path.stem}:Mine", clock={"duration": 3}, **sizes))

    return check


def test_a_sound_task_passes_and_its_options_are_given(check):
    idle = "near += 1 / np.where(self.acted, 1, np.nan)"  # not finite once a match is over
    body = "a: float = np.sqrt(4); b: list[int] = [1]; c: float = np.inf; d: np.ndarray = None"
    scenario = check(judge=f"self.unused += 1\n{idle}", body=body)
    assert scenario.options == {"size": 30.0, "a": 2.0, "b": [1]}


FAULTS = {
    "a syntax error": ("judge", "near = ) # here", "unmatched"),
    "an exception": ("judge", "near = after[:, :, 20] # here", "IndexError"),
    "moving a vehicle": ("judge", "after[:, 0, 0] = 0 # here", "read-only"),
    "a shape": ("judge", "near = near.sum(1) # here\nreturn {'near': near}", "shape [11], but"),
    "a shape in place": ("terms", "{'near': near.T} # here", "[arenas, vehicles] or"),
    "no terms": ("terms", "near # here", "must return a dict"),
    "an unknown term": ("terms", "{'nera': near} # here", "Did you mean 'near'"),
    "an unknown call": ("judge", "self.put_out(near > 9, 'hom') # here", "Did you mean 'home'"),
    "NaN": ("judge", "odd = near + np.nan # here\nnear = 2 * odd", "is not finite"),
    "a share above 1": ("judge", "self.score['share'] += 0.3 # here", "is 1.2"),
    "going out by hand": ("judge", "self.in_play[:, 0] = False # here", "Use `put_out`"),
    "a start outside": ("start", "states[0, 2] = 50 # here", "Height is -down"),
    "a moving start": ("start", "states[0, 3] = 5 # here", "start at a hover"),
    "chance": ("judge", "luck = np.random.rand() # here\nnear += luck", "luck differs between"),
    "a lucky start": ("start", "states[0, 0] = np.random.rand() # here", "states differs between"),
    "a mean of all": ("judge", "near = near - near.mean() # here", "near depends on other arenas"),
    "a count for a mask": ("judge", "self.put_out(1 * self.acted, 'home') # here", "of bools"),
    "a late marker": ("start", "self.add_markers('more') # here", "in `setup`"),
    "a buried marker": ("start", "self.goal.position[arena, :, 2] = 60 # here", "under the ground"),
    "a third team": ("start", "self.goal.team[arena] = 2 # here", "RED, BLUE or NOBODY"),
    "a negative radius": ("start", "self.goal.radius[arena] = -1 # here", "negative radius"),
    "a squeeze": ("judge", "near += near.squeeze()[:, :1] # here", "has only one arena"),
    "a reset of all": ("start", "self.stay[:] = 0 # here", "self.stay depends on other arenas"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_line_at_fault_is_named(check, fault):
    part, text, message = FAULTS[fault]
    with pytest.raises(InputError) as caught:
        check(**{part: text})
    assert str(caught.value).startswith(check.place)
    assert message in str(caught.value)


def test_an_array_that_is_never_reset_is_named(check):
    with pytest.raises(InputError, match=r"line 17: self\.stay depends on the arena's last match"):
        check(start="")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("figures = {'wins': 'count'}", "'wins' is taken"),
        ("figures = {'goals': 'cuont'}", "Did you mean 'count'"),
        ("decided_by = 'visit'", "Did you mean 'visits'"),
        ("outs = 'home'", "must be a tuple"),
        ("rewards = {'near': float('nan')}", "not a number"),
        ("seconds: float = 3.0", "Rename the option"),
        ("def __init__(self): pass", "Use setup"),
    ],
)
def test_a_bad_declaration_names_the_class(check, body, message):
    with pytest.raises(InputError, match=f"line 5: .*{message}"):
        check(body=body)


@pytest.mark.parametrize(
    ("method", "name", "message"),
    [
        ("def step(self, before, after)", "slip:Slip", "line 2: It must define judge"),
        ("def judge(self, states)", "slip:Slip", r"line 2: .*Write judge\(self, before, after\)"),
        ("reset = 1\n    def judge(self, a, b)", "slip:Slip", "Nothing calls `reset`"),
        ("def judge(self, before, after)", "slip.py:Slip", "leave out '.py'"),
    ],
)
def test_a_slip_in_a_name_or_a_signature_is_explained(check, paper, method, name, message):
    module = f"slip_{next(NUMBERS)}"
    body = f"    figures = {{'goals': 'count'}}\n    {method}: return {{}}"
    Path(f"{module}.py").write_text(f"from swarmtag.tasks import Task\nclass Slip(Task):\n{body}")
    with pytest.raises(InputError, match=message):
        checked(paper.changed(task=name.replace("slip", module)))
