"""The state needed to resume an interrupted stage, in one atomically replaced safetensors file."""

import json
import stat
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from swaylens.files import write_atomically


@dataclass
class Progress:
    epoch: int = 0
    #: Optimiser steps taken in this epoch, and in the whole stage.
    step: int = 0
    total_steps: int = 0
    dev_scores: list[float] = field(default_factory=list)
    #: The state of fp16's loss scaler.
    scaler: dict[str, Any] = field(default_factory=dict)
    keeps_last_epoch: bool = False

    @property
    def best_epoch(self) -> int:
        """Counted from 1. The later epoch wins a tie."""
        if self.keeps_last_epoch:
            return len(self.dev_scores)
        return max((score, epoch) for epoch, score in enumerate(self.dev_scores, 1))[1]


@dataclass
class TrainingState:
    """RNG state is not stored: every batch is seeded by its index in the run."""

    weights: dict[str, Tensor]
    optimizer: torch.optim.Optimizer
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    average: dict[str, Tensor] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)

    def copy_weights(self) -> dict[str, Tensor]:
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}

    @torch.no_grad()
    def update_average(self) -> None:
        """Step t is weighted in proportion to t cubed, which suits any run length without a decay hyperparameter."""
        interpolation_weight = 4 / (self.progress.total_steps + 3)
        if not self.average:
            self.average = {name: weight.detach().clone() for name, weight in self.weights.items()}
        torch._foreach_lerp_(
            [self.average[name] for name in self.weights], list(self.weights.values()), interpolation_weight
        )

    @torch.no_grad()
    def set_weights(self, weights: dict[str, Tensor]) -> None:
        for name, weight in weights.items():
            self.weights[name].copy_(weight)

    def save(self, path: Path) -> None:
        tensors = {f"weights/{name}": weight.detach() for name, weight in self.weights.items()}
        tensors |= {f"best/{name}": weight for name, weight in self.best_weights.items()}
        tensors |= {f"average/{name}": weight for name, weight in self.average.items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": moment for name, moment in moments.items()}
        with write_atomically(path) as temporary_path:
            temporary_path.touch()
            mode = stat.S_IMODE(temporary_path.stat().st_mode)
            save_file(tensors, temporary_path, metadata={"progress": json.dumps(asdict(self.progress))})
            temporary_path.chmod(mode)  # safetensors creates its files with mode 0600, whatever the umask.

    def load(self, path: Path) -> None:
        with safe_open(path, "pt") as stored:
            self.progress = Progress(**json.loads(stored.metadata()["progress"]))
        groups: dict[str, dict[str, Tensor]] = {"weights": {}, "best": {}, "average": {}}
        for key, tensor in load_file(path).items():
            prefix, _, name = key.rpartition("/")
            groups.setdefault(prefix, {})[name] = tensor.clone()
        self.set_weights(groups.pop("weights"))
        self.best_weights = groups.pop("best")
        self.average = {name: mean.to(self.weights[name]) for name, mean in groups.pop("average").items()}
        moments = {int(prefix.removeprefix("optimizer/")): tensors for prefix, tensors in groups.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
