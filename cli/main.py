"""Parse the command line, run one command, and report its errors in one line."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from swaylens.remote.errors import SwaylensError

from .commands import audit, demo, evaluate, export, predict, push, report, sample, train, translate
from .process import prepare_process

_COMMAND_MODULES = (predict, report, sample, demo, export, train, evaluate, audit, translate, push)


class _OneLineErrorParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"swaylens: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _OneLineErrorParser(prog="swaylens", description="Find persuasion techniques in news.")
    parser.add_argument("--version", action="version", version=version("swaylens"))
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMAND_MODULES:
        module.register_commands(subparsers)
    options = parser.parse_args(arguments)
    prepare_process()
    try:
        options.run(options)
    except BrokenPipeError:  # The consumer, such as `head`, closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (SwaylensError, OSError) as error:
        print("swaylens:", *str(error).splitlines(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
