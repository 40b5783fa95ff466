"""The command line. Each command imports what it needs, so that help and refusals are quick."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from cluster import lens_cli
from cluster.options import GpuMemory, Gpus, Pairs, RunFolder, StudyName
from engine.errors import MindloopError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(lens_cli.app, name="lens")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mindloop {version('mindloop')}")
        raise typer.Exit


@app.callback()
def mindloop(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Closed-loop steering experiments on language models, with their controls."""


@app.command()
def run(
    study: StudyName,
    out: Annotated[Path | None, typer.Option(help="The run's folder. By default, runs/STUDY.")] = None,
    pairs: Pairs = None,
    gpus: Gpus = None,
    gpu_memory: GpuMemory = "80GB",
) -> None:
    """Run a study, and report on it. Run it again to resume."""
    from cluster.commands import run_study
    from cluster.display import Display
    from cluster.folders import lasting
    from cluster.hardware import described
    from engine.settings import parse_pairs, read_study

    folder = lasting(out or Path("runs") / Path(study).stem.lower())
    run_study(*read_study(study, parse_pairs(pairs or [])), folder, Display(), described(gpus, gpu_memory))
    # REPORT


@app.command()
def status(run: RunFolder) -> None:
    """Show a run's progress, speed and latest thoughts."""
    from cluster.display import make_console
    from cluster.status import status

    make_console().print(status(run))


def _fail(message: str, code: int) -> None:
    from cluster.display import plain

    print(f"mindloop: {plain(message)}", file=sys.stderr)
    sys.exit(code)


def main(arguments: list[str] | None = None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is as clean as Ctrl-C
    try:
        app(arguments, prog_name="mindloop")
    except MindloopError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(f"{error}: mend that, then run the same command again", 1)
    except SystemExit as exit:
        if exit.code == 130:
            _fail("stopped. What was committed is kept: run the same command to resume", 130)
        raise
