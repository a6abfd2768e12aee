"""The `geonets` command. It imports a command's module only to run it, so help is instant."""

import ast
import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from geonets.errors import InputError, require_choice

COMMANDS = (
    "train",
    "compare",
    "tune",
    "predict",
    "explain",
    "optimize",
    "export",
    "motions",
    "simulate",
    "reproduce",
    "list",
)
_HELP_FLAGS = {"-h", "--help"}


def read_help_text(command: str) -> str:
    source = Path(__file__).with_name("commands").joinpath(f"{command}.py").read_text(encoding="utf-8")
    return ast.get_docstring(ast.parse(source)) or ""


def format_overview() -> str:
    lines = [f"  {command:<10} {read_help_text(command).splitlines()[0]}" for command in COMMANDS]
    footer = "Start with `geonets train experiment=drift`. Every command takes --help."
    return "\n".join(["usage: geonets COMMAND [key=value ...]", "", *lines, "", footer])


class _PipeTolerantStream:
    """Discards output once its reader has exited, as `head` does, so that the command still finishes its files."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        with self._discard_on_broken_pipe():
            self.stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discard_on_broken_pipe():
            self.stream.flush()

    @contextmanager
    def _discard_on_broken_pipe(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())


def _skip_final_garbage_collection() -> None:
    """Save the second that Python spends on PyTorch's objects at exit."""
    gc.freeze()
    if "triton" in sys.modules:  # it would report its frozen objects as leaks
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments` (by default `sys.argv`), and return the exit code."""
    if arguments is None:  # the process runs nothing else
        atexit.register(_skip_final_garbage_collection)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # the encoding of a Windows pipe may lack Δ
    with redirect_stdout(_PipeTolerantStream(sys.stdout)), redirect_stderr(_PipeTolerantStream(sys.stderr)):
        exit_code = _run_command(*(list(sys.argv[1:] if arguments is None else arguments) or ["--help"]))
        sys.stdout.flush()
    return exit_code


def _run_command(command: str, *arguments: str) -> int:
    try:
        if command in _HELP_FLAGS:
            print(format_overview())
            return 0
        require_choice("command", command, COMMANDS)
        if _HELP_FLAGS & set(arguments):
            print(read_help_text(command))
        else:
            import_module(f"geonets.cli.commands.{command}").run(list(arguments))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        print(
            f"error: {location}{error.strerror or error}. Check the path, its permissions and the free space.",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt as interrupt:
        print(f"Stopped. {interrupt}".strip(), file=sys.stderr)
        return 130
    return 0
