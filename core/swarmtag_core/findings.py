"""What `doctor` says of one thing that it has checked."""

from typing import NamedTuple


class Finding(NamedTuple):
    check: str
    ok: bool
    found: str
    mend: str  # if it is not ok
