"""Turns an airframe's figures into JSBSim aircraft, and loads them. JSBSim works in feet."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import jsbsim

from swarmtag_core.frames import FOOT, SITE_LATITUDE, SITE_LONGITUDE
from swarmtag_core.game.scenario import Airframe

POUND_FORCE = 4.4482216152605  # N
SLUG = POUND_FORCE / FOOT  # kg

# Parts of JSBSim that have nothing to do for a quadrotor whose forces are all external.
IDLE_MODELS = ("Input", "Atmosphere", "Propulsion", "Aerodynamics", "BuoyantForces", "Output")

AXES = {"roll": ("p", (1, 0, 0)), "pitch": ("q", (0, 1, 0)), "yaw": ("r", (0, 0, 1))}


def lumped_aircraft(airframe: Airframe) -> str:
    """One thrust and three moments, with the autopilot's rate loop.

    It takes `command/{p,q,r}` in rad/s, `command/extra-thrust` in weights beyond one, and
    `command/quickness`, a factor on the rate gains.
    """
    moments = "".join(
        moment(
            name,
            direction,
            f"""<product>
              <value>{gain * inertia / (POUND_FORCE * FOOT)}</value> <p>command/quickness</p>
              <difference> <p>command/{rate}</p> <p>velocities/{rate}-rad_sec</p> </difference>
            </product>""",
        )
        for (name, (rate, direction)), gain, inertia in zip(
            AXES.items(), airframe.rate_gain, airframe.inertia, strict=True
        )
    )
    thrust = force(
        "thrust",
        "BODY",
        (0, 0, -1),
        f"""<product>
          <value>{airframe.weight / POUND_FORCE}</value>
          <sum> <value>1</value> <p>motors/extra-thrust</p> </sum>
        </product>""",
    )
    # A reset zeroes the lag filter, which must then mean a hover.
    controls = f"""
      <property>command/p</property> <property>command/q</property> <property>command/r</property>
      <property>command/extra-thrust</property> <property>command/quickness</property>
      <channel name="motors">
        <lag_filter name="motors/extra-thrust">
          <input>command/extra-thrust</input> <c1>{1 / airframe.motor_lag}</c1>
        </lag_filter>
      </channel>"""
    return aircraft(airframe, controls, thrust + moments)


def aircraft(airframe: Airframe, controls: str, reactions: str, contacts: str = "") -> str:
    """The body and its drag, with the XML that drives it and that meets the ground."""
    roll, pitch, yaw = (inertia / (SLUG * FOOT**2) for inertia in airframe.inertia)
    drag = force(
        "drag",
        "WIND",
        (-1, 0, 0),
        f"""<product>
          <value>{airframe.drag * FOOT**2 / POUND_FORCE}</value>
          <p>velocities/vt-fps</p> <p>velocities/vt-fps</p>
        </product>""",
    )
    # Only turbulence reads the span, and its filters would diverge with a short one.
    return f"""<?xml version="1.0"?>
    <fdm_config name="quadrotor" version="2.0" release="PRODUCTION">
      <metrics>
        <wingarea unit="FT2">1</wingarea> <wingspan unit="FT">30</wingspan>
        <chord unit="FT">1</chord>
      </metrics>
      <mass_balance>
        <ixx unit="SLUG*FT2">{roll}</ixx> <iyy unit="SLUG*FT2">{pitch}</iyy>
        <izz unit="SLUG*FT2">{yaw}</izz> <emptywt unit="KG">{airframe.mass}</emptywt>
        <location name="CG" unit="M"> <x>0</x> <y>0</y> <z>0</z> </location>
      </mass_balance>
      <ground_reactions>{contacts}</ground_reactions>
      <external_reactions>{drag}{reactions}</external_reactions>
      <flight_control name="controls">{controls}</flight_control>
      <aerodynamics> <axis name="DRAG"/> <axis name="ROLL"/> </aerodynamics>
    </fdm_config>"""


def force(
    name: str,
    frame: str,
    direction: tuple[float, float, float],
    pounds: str,
    forward: float = 0.0,
    right: float = 0.0,
) -> str:
    # JSBSim places things in a structural frame, whose x points aft.
    return f"""
      <force name="{name}" frame="{frame}">
        <function>{pounds}</function> {_direction(direction)}
        <location unit="M"> <x>{-forward}</x> <y>{right}</y> <z>0</z> </location>
      </force>"""


def moment(name: str, direction: tuple[float, float, float], foot_pounds: str) -> str:
    return f"""
      <moment name="{name}" frame="BODY">
        <function>{foot_pounds}</function> {_direction(direction)}
      </moment>"""


def _direction(direction: tuple[float, float, float]) -> str:
    return "<direction> <x>{}</x> <y>{}</y> <z>{}</z> </direction>".format(*direction)


def load(xml: str, count: int, step: float, grounded: bool = False) -> Iterator[jsbsim.FGFDMExec]:
    """`count` silent instances at the site, each of which runs `step` seconds at a time.

    Only `grounded` ones feel the ground.
    """
    # A Python logger would serve one thread only, and crash the interpreter when that thread ends.
    # So JSBSim is given nothing to say: no debugging, and aerodynamic axes that it need not guess.
    jsbsim.FGJSBBase().debug_lvl = 0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "quadrotor.xml").write_text(xml)
        for _ in range(count):
            fdm = jsbsim.FGFDMExec(folder)
            fdm.set_dt(step)  # before loading, as filters take their step then
            fdm.load_model_with_paths("quadrotor", folder, folder, folder, False)
            fdm["ic/lat-geod-deg"], fdm["ic/long-gc-deg"] = SITE_LATITUDE, SITE_LONGITUDE
            fdm.run_ic()
            for model in IDLE_MODELS if grounded else (*IDLE_MODELS, "GroundReactions"):
                fdm[f"simulation/models/FG{model}/enabled"] = 0
            yield fdm
