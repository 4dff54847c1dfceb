"""Makes the folder for a result, so that no slip of the user's loses an earlier one."""

from pathlib import Path

from swarmtag_core.errors import InputError


def make_folder(folder: Path, mend: str = "Choose another --out.") -> None:
    """Make `folder`, or accept an empty one."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(path.suffix != ".partial" for path in folder.iterdir()):
            raise InputError(f"{folder} is not empty, and is never overwritten. {mend}")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
