"""Records as one JSON array."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TextIO


def write_json(records: Iterable[Mapping[str, Any]], output: TextIO) -> None:
    output.write("[")
    for index, record in enumerate(records):
        output.write((",\n" if index else "\n") + json.dumps(record, ensure_ascii=False))
    output.write("\n]\n")
