import ast
import json
import math
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas
import polars
import pytest
from click.testing import CliRunner

import swarmtag
from swarmtag.api.results import Outcome, even_rows
from swarmtag.cli import main
from swarmtag.terminal import console
from swarmtag_models.recipe import load_recipe

DUEL = {"blue": "chaser", "teams": "2v3", "episodes": 3, "seed": 4, "physics": "equations"}


def test_importing_loads_no_heavy_library():
    script = "import sys, swarmtag.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "torch", "onnxruntime", "numba", "scipy", "rich", "zmq"} & {*loaded}


def test_evaluate_gives_what_the_command_prints(cli):
    result = swarmtag.evaluate("paper", **DUEL)
    printed = cli("eval", *(f"--{name}={value}" for name, value in DUEL.items()), "--json").json
    assert result.as_dict() | {"wall_seconds": 0} == printed | {"wall_seconds": 0}
    assert (result.red.tags, result.blue.size) == (printed["red"]["tags"], 3)
    for library in (pandas, polars):
        assert library.DataFrame(result.table())["red_tags"].mean() == result.red.tags
    assert "red: 2 x champion" in str(result)


def test_arguments_may_come_as_a_script_has_them(tmp_path):
    (tmp_path / "short.toml").write_text("clock.duration = 1")
    result = swarmtag.evaluate(
        tmp_path / "short.toml", teams="1v1", seed=np.int64(3), episodes=2e0, physics="Equations",
        expect="red.survivors==1", out=tmp_path / "out",
    )  # fmt: skip
    assert (result.as_dict()["seed"], result.episodes, result.folder) == (3, 2, tmp_path / "out")
    assert swarmtag.load_scenario(swarmtag.load_scenario("large"), teams="2v1").size == 3


def test_settings_may_come_as_a_script_has_them(paper):
    given = {"update.learning_rate": np.logspace(-3, -2)[0], "sizes": np.array([[1, 2]])}
    recipe = load_recipe(None, given | {"pool": (Path("a.onnx"),), "options.k": np.int64(3)})
    assert (recipe.update.learning_rate, recipe.sizes) == (0.001, ((1, 2),))
    assert (recipe.pool, json.dumps(recipe.options)) == (("a.onnx",), '{"k": 3}')
    assert paper.changed(red={"size": np.int64(3)}).red.size == 3
    with pytest.raises(swarmtag.InputError, match="is not text, a number"):
        load_recipe(None, {"options.k": object()})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"episodes": 0}, "episodes is 0, not a whole number from 1"),
        ({"episodes": 2.5}, "episodes is 2.5"),
        ({"episodes": "3"}, "episodes is '3'"),
        ({"seed": math.nan}, "seed is nan"),
        ({"seed": True}, "seed is True"),
        ({"seed": None}, "seed is None"),
        ({"physics": "jsbsin"}, "Did you mean 'jsbsim'"),
        ({"teams": (8, 16)}, "such as 8v16"),
        ({"red": 3}, "shipped policy or an .onnx file"),
        ({"red": "chamption"}, "Did you mean 'champion'"),
        ({"episode": 3}, "takes no 'episode'. Did you mean 'episodes'"),
    ],
)
def test_a_mistake_raises_input_error(arguments, message):
    with pytest.raises(swarmtag.InputError, match=message):
        swarmtag.evaluate(**arguments)


def test_a_missed_threshold_raises_and_keeps_the_result():
    with pytest.raises(swarmtag.CheckError, match=r"red\.tags is") as miss:
        swarmtag.evaluate(**DUEL, expect=["red.tags>3"])
    assert miss.value.result.episodes == 3


def test_a_model_for_other_limits_is_a_python_warning():
    agile = swarmtag.load_scenario().changed(clock={"duration": 1}, limits={"yaw_rate": 1})
    with pytest.warns(swarmtag.SwarmtagWarning, match="other limits") as caught:
        swarmtag.evaluate(agile, **DUEL)
    assert caught[0].filename == __file__


def test_a_column_with_late_values_keeps_one_type():
    rows = even_rows([{"n": 1}] * 200 + [{"n": 2, "tags": 1.5, "why": "late"}])
    assert dict(polars.DataFrame(rows).schema) == {
        "n": polars.Int64,
        "tags": polars.Float64,
        "why": polars.String,
    }


@pytest.mark.parametrize("name", main.commands)
def test_each_command_is_a_public_function_with_help(name):
    shown = CliRunner().invoke(main, [name, "--help"]).output
    function = getattr(swarmtag, {"eval": "evaluate", "scenario": "load_scenario"}.get(name, name))
    assert function.__doc__.split()[:4] == shown.split("\n\n")[1].split()[:4]


def test_progress_is_one_updated_output_in_a_notebook(monkeypatch):
    updates = []
    output = SimpleNamespace(update=lambda content, raw: updates.append(content["text/html"]))
    display = SimpleNamespace(display=lambda *_, **__: output)
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    monkeypatch.setattr(console, "IN_NOTEBOOK", True)
    monkeypatch.setattr(console, "NOTEBOOK_PERIOD", 60)
    with console.progress_bar(1000, "<b>") as advance:
        for done in range(1, 1001):
            advance(done)
    assert updates == ['<progress value="1.000"></progress> &lt;b&gt;']


def test_a_notebook_gets_no_escape_codes_though_its_kernel_forces_colour():
    script = f"""
import builtins, swarmtag
builtins.get_ipython = type("ZMQInteractiveShell", (), {{}})
from swarmtag.terminal import console
console._notebook_bar = lambda: print
print(swarmtag.evaluate(**{DUEL}))
"""
    shown = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"FORCE_COLOR": "1"}, text=True
    )
    assert shown.startswith("1.0 Playing\n")
    assert "\x1b" not in shown


def test_every_result_is_shown_as_it_prints_and_has_no_nan_in_its_json():
    assert all(kind.__repr__ is Outcome.__str__ for kind in Outcome.__subclasses__())
    result = swarmtag.StudyResult(Path("a"), even_rows([{"x": 1.0}, {}]))
    assert result.as_dict()["jobs"] == [{"x": 1.0}, {"x": None}]


def test_one_class_name_has_one_class():
    sources = Path(__file__).parents[2].glob("*/swarmtag*/**/*.py")
    nodes = (node for path in sources for node in ast.parse(path.read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
