import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarmtag_core.storage.files import write_whole

FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a quote first."""
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if runs else text


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer.writerow(columns)
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    write_whole(path, table.getvalue().encode(errors="replace"))


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text(value)
    return f"{value:.7g}" if isinstance(value, float) else value
