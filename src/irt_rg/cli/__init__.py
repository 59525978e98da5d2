"""The command line. Commands import the API only when they run, so that help answers at once."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from irt_rg import __version__
from irt_rg.errors import InputError, IrtRgError

COMMANDS = ("check", "fit", "report", "groups", "compare", "score", "lltm", "simulate", "render")

FAILED = 1
BAD_INPUT = 2
NOT_CONVERGED = 3
INTERRUPTED = 130


class _Commands(click.Group):
    """Finds each command in the module of its name, and turns errors into messages and exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except InputError as error:
            _fail(_with_notes(error, error), BAD_INPUT)
        except (IrtRgError, OSError) as error:
            _fail(_with_notes(error, error), FAILED)
        except MemoryError:
            _fail("out of memory. Close other programs, or use fewer chains or workers.", FAILED)
        except KeyboardInterrupt as interrupt:
            click.echo(_with_notes("\nInterrupted.", interrupt), err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="irt-rg")
def main() -> None:
    """Rapid-guessing, testlet and item difficulty models for computer-based tests.

    \b
    Exit status: 0 done; 1 the run failed; 2 bad input;
    3 results written, but the chains did not converge.
    """


def run() -> None:
    """The `irt-rg` program: `main`, with what concerns the whole process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` cleans up as Ctrl-C does
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names need not fit the terminal's encoding
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")  # loky's, as it tidies up after a kill
    gc.set_threshold(200_000)  # or a fifth of the time of importing goes to searching for garbage
    try:
        main()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            # Cleaning up is done. A normal exit would wait for threads that are deep in compiled code.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise
    finally:
        gc.freeze()  # spares the last search, at exit


def _with_notes(message: object, error: BaseException) -> str:
    return "\n".join([str(message), *getattr(error, "__notes__", ())])


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)
