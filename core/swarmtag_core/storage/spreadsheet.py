import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from swarmtag_core.storage.files import write_whole

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """A header and the rows. Text that a spreadsheet would run as a formula gets a quote first."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer.writerow(columns)
    writer.writerows([_cell(row.get(name)) for name in columns] for row in rows)
    write_whole(path, table.getvalue().encode(errors="replace"))


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"
    return f"{value:.7g}" if isinstance(value, float) else value
