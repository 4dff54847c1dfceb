"""Reads a user's JSBSim aircraft, with the files that it names, into one piece of XML."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import jsbsim

from swarmtag_core.errors import InputError
from swarmtag_core.frames import FOOT
from swarmtag_core.storage.files import read_bytes
from swarmtag_sim.physics.aircraft import NO_AERODYNAMICS, SPAN

MAX_BYTES, MAX_FILES, MAX_ENGINES = 1_000_000, 100, 16
# The rest is left out. The autopilot takes the place of its controls, and it gets legs that suit
# the step. Its inputs and outputs would open sockets and write files.
NEEDED = ("metrics", "mass_balance", "propulsion")
KEPT = (*NEEDED, "aerodynamics", "external_reactions")
FEET = {"FT": 1, "IN": 1 / 12, "M": 1 / FOOT, "CM": 0.01 / FOOT}
# The properties that depend on the span, and on which power of it.
BY_SPAN = {"metrics/bw-ft": 1, "aero/bi2vel": 1, "aero/h_b-cg-ft": -1, "aero/h_b-mac-ft": -1}


def read_aircraft(path: Path) -> str:
    """The sections that make up the vehicle itself."""
    root = _parse(path)
    if root.tag != "fdm_config":
        raise InputError(
            f"{path}: this is a <{root.tag}>, but a JSBSim aircraft is an <fdm_config>."
        )
    for name in NEEDED:
        if root.find(name) is None:
            raise InputError(f"{path}: it has no <{name}>.")
    body = Element("body")
    body.extend(section for section in root if section.tag in KEPT)
    for _ in range(MAX_FILES + 1):
        if (element := body.find(".//*[@file]")) is None:
            break
        part = _parse(_find(element.attrib.pop("file"), path))
        if part.tag == element.tag:  # as JSBSim joins them
            element.attrib = part.attrib | element.attrib
            element.extend(part)
        else:
            element.append(part)
    else:
        raise InputError(f"{path}: it names over {MAX_FILES} files. Does one name itself?")
    if not 4 <= (engines := len(body.findall("propulsion/engine"))) <= MAX_ENGINES:
        raise InputError(
            f"{path}: a multirotor needs 4 to {MAX_ENGINES} of <engine> in its <propulsion>, but "
            f"it has {engines}."
        )
    _widen(body, path)
    if body.find("aerodynamics") is None:
        body.append(ElementTree.fromstring(NO_AERODYNAMICS))
    return "".join(ElementTree.tostring(section, "unicode") for section in body)


def _widen(body: Element, path: Path) -> None:
    """Give it SPAN, and scale each use of the span back to its own."""
    try:
        (span,) = body.findall("metrics/wingspan")
        share = float(span.text or "") * FEET[span.get("unit", "FT")] / SPAN
    except ValueError, KeyError:
        share = 0
    if not share > 0:
        raise InputError(f"{path}: it needs one <wingspan> above 0, in {', '.join(FEET)}.")
    span.text, span.attrib = str(SPAN), {"unit": "FT"}
    for element in list(body.iter()):
        name = (element.text or "").strip()
        if not (power := BY_SPAN.get(name.removeprefix("-"))) or element.tag == "description":
            continue
        if element.tag not in ("property", "p"):
            raise InputError(f"{path}: {name} may be a <property>, but no <{element.tag}>.")
        element.tag, element.text = "product", ""
        ElementTree.SubElement(element, "value").text = str(share**power)
        ElementTree.SubElement(element, "property").text = name


def _parse(path: Path) -> Element:
    try:
        return ElementTree.fromstring(read_bytes(path, MAX_BYTES, "a JSBSim file"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # or its encoding is unknown
        raise InputError(f"{path}: this is not valid XML: {error}.") from None


def _find(name: str, aircraft: Path) -> Path:
    """In the places where JSBSim looks."""
    name, here = name if name.endswith(".xml") else f"{name}.xml", aircraft.parent
    roots = (here.parent.parent, Path(jsbsim.get_default_root_dir()))
    for folder in (here, here / "Engines", here / "engine", *(root / "engine" for root in roots)):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{aircraft}: it names {name}, which is not beside it or in Engines/.")
