from pathlib import Path
from typing import Any

import click

from swarmtag.cli import live_options, options


@click.command("doctor")
@options.scenario
@live_options.add(live_options.AUTOPILOTS, *live_options.FIRMWARE)
@click.option("--out", type=options.FOLDER, help="A new folder for the firmware's logs.")
@options.as_json
def command(scenario_name: str, out: Path | None, as_json: bool, **asked: Any) -> None:
    """Find the firmware, fly a rate-step test on it, and say what is wrong."""
    import json
    import tempfile

    import msgspec

    from swarmtag.live.firmware_choices import choose_each
    from swarmtag.step_test.supervised import run_step_test
    from swarmtag.step_test.verdicts import judge
    from swarmtag_core.errors import RunError, SwarmtagError
    from swarmtag_core.game.scenario import load_scenario
    from swarmtag_core.storage.folders import make_folder

    scenario = load_scenario(scenario_name)
    chosen = choose_each(scenario, keep_logs=out is not None, **asked)
    if out:
        make_folder(out)
    results: dict[str, Any] = {}
    failures: list[SwarmtagError] = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, firmware in chosen.items():
            click.echo(f"{name}: {firmware.programs.get(name, 'part of swarmtag')}", err=as_json)
            try:
                measured = run_step_test(scenario, name, firmware, Path(out or scratch, name))
            except SwarmtagError as error:
                click.echo("  WRONG  flight      see below", err=as_json)
                failures.append(type(error)(f"{name}: {error}"))
                results[name] = {"ok": False, "error": str(error)}
                continue
            click.echo(
                f"  ok     flight      {measured.version or 'it'} took its parameters, armed after "
                f"{measured.armed_after:.0f} s, flew and landed",
                err=as_json,
            )
            verdicts = judge(measured, scenario)
            for check, ok, found, mend in verdicts:
                click.echo(f"  {'ok' if ok else 'WRONG':7}{check:12}{found}", err=as_json)
                if not ok:
                    failures.append(RunError(f"{name}, {check}: {found}. {mend}"))
            checks = {verdict.check: verdict.ok for verdict in verdicts}
            results[name] = {"ok": all(checks.values()), "checks": checks}
            results[name] |= msgspec.to_builtins(measured)
    if as_json:
        click.echo(json.dumps(results))
    if failures:
        raise type(failures[0])("\n".join(map(str, failures)))
