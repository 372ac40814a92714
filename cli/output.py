"""Standard output, as the writers need it."""

import io
import sys
from typing import TextIO

from swaylens.formats.writers import STREAM


def get_standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(**STREAM)
    return sys.stdout
