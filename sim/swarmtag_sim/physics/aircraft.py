"""Turns an airframe's figures into JSBSim aircraft, and loads them. JSBSim works in feet."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jsbsim

from swarmtag_core.frames import FOOT, SITE_LATITUDE, SITE_LONGITUDE
from swarmtag_core.game.scenario import Airframe

POUND_FORCE = 4.4482216152605  # N
SLUG = POUND_FORCE / FOOT  # kg
SPAN = 30  # ft: with a multirotor's own, the filters of JSBSim's turbulence would diverge

# Parts of JSBSim that have nothing to do. The air is that of sea level at every height.
IDLE_MODELS = ("Input", "Atmosphere", "BuoyantForces", "Output")
POWERED_MODELS = ("Propulsion", "Aerodynamics", "MassBalance")  # idle where all forces are external

# Forward, right and the sense of its yaw torque, in the order of both firmwares' X frame.
ROTORS = ((1, 1, 1), (-1, -1, 1), (1, -1, -1), (-1, 1, -1))
LEG_FREQUENCY, LEG_DAMPING = 35.0, 0.7  # rad/s: soft enough for steps of 5 ms

RATE_INPUTS = "".join(
    f"<property>command/{name}</property>" for name in (*"pqr", "extra-thrust", "quickness")
)
ROTOR_INPUTS = "".join(f"<property>command/rotor-{n}</property>" for n in range(len(ROTORS)))
NO_AERODYNAMICS = '<aerodynamics> <axis name="DRAG"/> <axis name="ROLL"/> </aerodynamics>'
AXES = {"roll": (1, 0, 0), "pitch": (0, 1, 0), "yaw": (0, 0, 1)}


def lumped_aircraft(airframe: Airframe) -> str:
    """One thrust and three moments, with the autopilot's rate loop.

    It takes `command/{p,q,r}` in rad/s, `command/extra-thrust` in weights beyond one, and
    `command/quickness`, a factor on the rate gains.
    """
    moments = "".join(map(moment, AXES, AXES.values(), rate_loop(airframe), strict=True))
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
    controls = f"""{RATE_INPUTS}
      <channel name="motors">
        <lag_filter name="motors/extra-thrust">
          <input>command/extra-thrust</input> <c1>{1 / airframe.motor_lag}</c1>
        </lag_filter>
      </channel>"""
    return aircraft(airframe, controls, thrust + moments)


def rate_loop(airframe: Airframe) -> list[str]:
    """The foot-pounds that the autopilot asks for about each axis."""
    return [
        f"""<product>
          <value>{gain * inertia / (POUND_FORCE * FOOT)}</value> <p>command/quickness</p>
          <difference> <p>command/{rate}</p> <p>velocities/{rate}-rad_sec</p> </difference>
        </product>"""
        for rate, gain, inertia in zip("pqr", airframe.rate_gain, airframe.inertia, strict=True)
    ]


def four_rotor_aircraft(airframe: Airframe) -> str:
    """It takes `command/rotor-N` in pounds of thrust."""
    reach = airframe.arm / math.sqrt(2)
    lags = thrusts = ""
    torque = {1: "", -1: ""}
    for n, (forward, right, sense) in enumerate(ROTORS):
        lags += f"""<lag_filter name="motors/rotor-{n}">
          <input>command/rotor-{n}</input> <c1>{1 / airframe.motor_lag}</c1>
        </lag_filter>"""
        pounds = f"<p>motors/rotor-{n}</p>"
        thrusts += force(f"rotor-{n}", "BODY", (0, 0, -1), pounds, forward * reach, right * reach)
        torque[sense] += pounds
    yaw = f"""<product>
      <value>{airframe.rotor_torque_ratio / FOOT}</value>
      <difference> <sum>{torque[1]}</sum> {torque[-1]} </difference>
    </product>"""
    controls = f'{ROTOR_INPUTS}<channel name="motors">{lags}</channel>'
    return aircraft(airframe, controls, thrusts + moment("yaw", (0, 0, 1), yaw), legs(airframe))


def stance(airframe: Airframe) -> float:
    """How far out the feet are: so far that any body rocks on them about as fast as it bounces."""
    return 1.4 * math.sqrt(min(airframe.inertia[:2]) / airframe.mass)


def legs(airframe: Airframe, centre: tuple[float, float, float] = (0, 0, 0)) -> str:
    """Around a centre of gravity in the structural frame."""
    out, load_per_leg, (x, y, z) = stance(airframe), airframe.mass / len(ROTORS), centre
    return "".join(
        f"""<contact type="STRUCTURE" name="leg-{n}">
          <location unit="M">
            <x>{x - forward * out}</x> <y>{y + right * out}</y> <z>{z - out / 2}</z>
          </location>
          <static_friction>1.0</static_friction> <dynamic_friction>0.8</dynamic_friction>
          <spring_coeff unit="N/M">{load_per_leg * LEG_FREQUENCY**2}</spring_coeff>
          <damping_coeff unit="N/M/SEC">
            {load_per_leg * 2 * LEG_DAMPING * LEG_FREQUENCY}
          </damping_coeff>
        </contact>"""
        for n, (forward, right, _) in enumerate(ROTORS)
    )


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
    body = f"""
      <metrics>
        <wingarea unit="FT2">1</wingarea> <wingspan unit="FT">{SPAN}</wingspan>
        <chord unit="FT">1</chord>
      </metrics>
      <mass_balance>
        <ixx unit="SLUG*FT2">{roll}</ixx> <iyy unit="SLUG*FT2">{pitch}</iyy>
        <izz unit="SLUG*FT2">{yaw}</izz> <emptywt unit="KG">{airframe.mass}</emptywt>
        <location name="CG" unit="M"> <x>0</x> <y>0</y> <z>0</z> </location>
      </mass_balance>
      <external_reactions>{drag}{reactions}</external_reactions>
      {NO_AERODYNAMICS}"""
    return whole_aircraft(body, controls, contacts)


def whole_aircraft(body: str, controls: str = "", contacts: str = "") -> str:
    return f"""<?xml version="1.0"?>
    <fdm_config name="quadrotor" version="2.0" release="PRODUCTION">
      {body}
      <ground_reactions>{contacts}</ground_reactions>
      <flight_control name="controls">{controls}</flight_control>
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


def load(
    xml: str, count: int, step: float, grounded: bool = False, powered: bool = False
) -> Iterator[jsbsim.FGFDMExec]:
    """`count` silent instances at the site, each of which runs `step` seconds at a time.

    Only `grounded` ones feel the ground, and only `powered` ones have engines.
    """
    # A Python logger would serve one thread only, and crash the interpreter when that thread ends.
    # So JSBSim is given nothing to say: no debugging, and aerodynamic axes that it need not guess.
    jsbsim.FGJSBBase().debug_lvl = 0
    idle = IDLE_MODELS + POWERED_MODELS * (not powered) + ("GroundReactions",) * (not grounded)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "quadrotor.xml").write_text(xml)
        for _ in range(count):
            fdm = jsbsim.FGFDMExec(folder)
            fdm.set_dt(step)  # before loading, as filters take their step then
            fdm.load_model_with_paths("quadrotor", folder, folder, folder, False)
            fdm["ic/lat-geod-deg"], fdm["ic/long-gc-deg"] = SITE_LATITUDE, SITE_LONGITUDE
            fdm.run_ic()
            for model in idle:
                fdm[f"simulation/models/FG{model}/enabled"] = 0
            yield fdm
