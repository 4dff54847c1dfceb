"""A study's tables as LaTeX floats. They need the booktabs package, and no other."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path

from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.storage.files import write_whole
from swarmtag_models.experiments.study.claims import Claim
from swarmtag_models.experiments.study.results import Estimate, Group

ARMS_PER_TABLE = 12  # a float cannot break across pages
ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {mark: f"{{{mark}}}" for mark in "[*-`'"}  # else an option of \\, or half of a ligature
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


def escape(text: str) -> str:
    return text.translate(ESCAPES)


def write_latex(groups: Sequence[Group], claims: Sequence[Claim], out: Path) -> None:
    figures = (name for g in groups for each in g.median.result.figures.values() for name in each)
    tables = [table for name in dict.fromkeys(figures) for table in _summary(groups, name)]
    write_whole(out / "summary.tex", "\n".join(tables).encode())
    if claims:
        rows = [[_paragraph(text, 0.28) for text in claim] for claim in claims]
        caption = "The paper's claims. Figures are means across seeds, with 95% intervals."
        table = _table(caption, "lll", ["The paper", "Our measure", "Found"], [[r] for r in rows])
        write_whole(out / "claims.tex", table.encode())


def _summary(groups: Sequence[Group], figure: str) -> Iterator[str]:
    name = figure.replace("_", " ").capitalize()
    caption = f"{name}: mean and interquartile mean (IQM) across seeds, with 95% intervals."
    blocks = [rows for group in groups if (rows := list(_rows(group, figure)))]
    for some in batched(blocks, ARMS_PER_TABLE, strict=False):
        yield _table(caption, "llrrr", ["Arm", "Team", "Seeds", "Mean", "IQM"], some)


def _rows(group: Group, figure: str) -> Iterator[list[str]]:
    arm = _paragraph(group.title, 0.24)
    for team in TEAMS:
        if seeds := len(group.values(team, figure)):
            estimates = group.estimate(team, figure), group.iqm(team, figure)
            yield [arm, team, str(seeds), *map(_number, estimates)]
            arm = ""


def _number(estimate: Estimate) -> str:
    centre, low, high = estimate
    return f"${centre:z.2f}$" + ("" if low is None else f" $[{low:z.2f}, {high:z.2f}]$")


def _paragraph(text: str, share: float) -> str:
    """Text that wraps within a share of the line, after an underscore too."""
    words = escape(text).replace(r"\_", r"\_\allowbreak{}")
    return rf"\parbox[t]{{{share}\linewidth}}{{\raggedright {words}\strut}}"


def _table(caption: str, columns: str, head: list[str], blocks: Iterable[list[list[str]]]) -> str:
    def lines(rows: list[list[str]]) -> str:
        return "\n".join("    " + " & ".join(row) + r" \\" for row in rows)

    body = "\n    \\addlinespace\n".join(map(lines, blocks))
    return rf"""\begin{{table}}
  \centering\footnotesize
  \caption{{{escape(caption)}}}\smallskip
  \begin{{tabular}}{{@{{}}{columns}@{{}}}}
    \toprule
{lines([head])}
    \midrule
{body}
    \bottomrule
  \end{{tabular}}
\end{{table}}
"""
