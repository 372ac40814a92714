"""Records as JSON Lines."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TextIO


def write_json_lines(records: Iterable[Mapping[str, Any]], output: TextIO) -> None:
    for record in records:
        output.write(json.dumps(record, ensure_ascii=False) + "\n")
