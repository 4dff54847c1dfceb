from importlib.util import find_spec

from swarmtag_core.errors import InputError

EXTRAS = {
    "train": ("torch", "onnx", "onnxscript", "tensorboard", "matplotlib"),
    "ray": ("ray",),
    "video": ("matplotlib", "av"),
}


def require_extra(extra: str) -> None:
    for package in EXTRAS[extra]:
        if find_spec(package) is None:
            raise InputError(
                f"This command needs {package}. Install swarmtag with its `{extra}` extra: in a "
                f"checkout, pip install '.[{extra}]'."
            )
