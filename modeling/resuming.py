"""The check that a resumed training run, search or prediction run is the one that was started."""

from collections.abc import Mapping
from typing import Any

from .remote.errors import SwaylensError


def require_matching_metadata(stored: Mapping[str, Any], current: Mapping[str, Any], *, run_name: object) -> None:
    """Raise unless `current` has every stored value. Both hold JSON values.

    A key that `stored` lacks is not compared: a later release added it, and the older run must stay resumable.
    """
    for key, stored_value in stored.items():
        if current.get(key) != stored_value:
            raise SwaylensError(
                f"cannot resume {run_name}: {key} was {stored_value}, now {current.get(key)}; "
                "repeat the original command, or choose another output"
            )
