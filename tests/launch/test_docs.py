import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def test_the_tutorial_runs_as_a_script_and_its_policy_learns(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    (tmp_path / "tutorial.py").write_text("\n".join(blocks))
    done = subprocess.run(
        [sys.executable, "tutorial.py"], cwd=tmp_path, env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"Red tags (\S+) of 3", done.stdout)[1]) > 1.5
    assert json.loads((tmp_path / "runs/flight/result.json").read_text())["failsafes"] == 0
    assert (tmp_path / "first.png").read_bytes().startswith(b"\x89PNG")


def test_the_api_reference_is_that_of_the_docstrings():
    made = runpy.run_path(DOCS / "api_reference.py")["reference"]()
    assert (DOCS / "api.md").read_text() == made, "Run `python docs/api_reference.py`."


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"
