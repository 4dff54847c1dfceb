"""Writes api.md from the docstrings: `python docs/api_reference.py`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import swarmtag
from swarmtag.api.entry_points import signature_of
from swarmtag_ground.recording.reader import Recording, Step

PATH = Path(__file__).with_name("api.md")
NOTES = """\
This page is made from the docstrings. For a first use, see the [tutorial](tutorial.md).

- An option that may be repeated takes a list, and one of the form `KEY=VALUE` also a dict.
- A result's `table()` is a list of rows, which `pandas.DataFrame` and `polars.DataFrame` take.
  Its `as_dict()` is what the command prints with `--json`. `print` shows it as the command does.
- A script needs no `if __name__ == "__main__"` guard.
- Progress goes to stderr, or to the cell in a notebook.
"""


def reference() -> str:
    public = [getattr(swarmtag, name) for name in swarmtag.__all__]
    classes = [*filter(inspect.isclass, public), Recording, Step]
    sections = {
        "Functions": filter(inspect.isfunction, public),
        "Results": (kind for kind in classes if not issubclass(kind, Exception)),
        "Errors": (kind for kind in classes if issubclass(kind, Exception)),
    }
    parts = ["# The Python API", inspect.getdoc(swarmtag) or "", NOTES.strip()]
    for title, members in sections.items():
        parts += [f"## {title}", *(part for member in members for part in _describe(member))]
    return "\n\n".join(parts) + "\n"


def _describe(member: Any) -> Iterator[str]:
    yield f"### {member.__name__}"
    if inspect.isfunction(member):
        yield f"```python\n{_call(member)}\n```"
    text, *listed = re.split(r"\n\n(?:Args|Attributes):\n", inspect.getdoc(member) or "")
    yield text
    rows = re.findall(r"^    ([\w, *]+): (.*(?:\n {8}.*)*)", "".join(listed), re.MULTILINE)
    if inspect.isclass(member):
        rows += [
            (_call(value) if inspect.isfunction(value) else name, value.__doc__)
            for name, value in vars(member).items()
            if name[0] != "_" and inspect.isfunction(value) and value.__doc__
        ]
    if rows:
        cells = ((name, " ".join(words.split()).replace("|", "\\|")) for name, words in rows)
        yield "\n".join(["| | |", "|---|---|", *(f"| `{a}` | {b} |" for a, b in cells)])


def _call(function: Any) -> str:
    """Its signature, with defaults, and with no type but a function's result."""
    signature = signature_of(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    call = function.__name__ + str(inspect.Signature(bare))
    if "." in function.__qualname__:
        return call
    returns = signature.return_annotation
    name = getattr(returns, "__forward_arg__", None) or inspect.formatannotation(returns)
    whole = f"{call} -> {re.sub(r'(\w+\.)+', '', name)}"
    return "\n    ".join(line.strip() for line in re.findall(r".{1,92}(?:, |$)", whole))


if __name__ == "__main__":
    PATH.write_text(reference())
