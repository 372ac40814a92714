"""Pickle a loaded detector as a reference to its checkpoint, with a hash that the reloaded detector must match."""

import copyreg
import hashlib
import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..remote.detector import Detector, WindowScores
from ..remote.encoding import Window
from ..remote.errors import SwaylensError
from ..remote.records import VERSION
from .bundled import list_bundled_models
from .threads import get_worker_name, limit_thread_count


class _Origin(NamedTuple):
    #: A bundled name, an absolute path or a Hub id.
    location: str
    #: The result of `_compute_sampled_hash` at load time.
    sampled_hash: str


class DetectorReference(NamedTuple):
    """The content of a pickle. It is deterministic, since `datasets` derives its cache key from it."""

    name: str
    location: str
    device: str
    arithmetic: str
    version: str
    content_hash: str

    def load_detector(self) -> Detector:
        from .detectors import load

        if self.version != VERSION:
            raise SwaylensError(f"{self.name} was pickled by swaylens {self.version}, not {VERSION}; load it again")
        if get_worker_name():
            limit_thread_count()
        # fp16 is no option of `load`; it follows from the checkpoint's weights.
        arithmetic = "auto" if self.arithmetic == "fp16" else self.arithmetic
        detector = load(self.location, device=self.device, arithmetic=arithmetic)
        if _compute_content_hash(detector) != self.content_hash:
            raise SwaylensError(
                f"the weights, config or tokenizer of {self.location} differ from those of the pickled detector: "
                "the checkpoint or the detector changed after loading; load it again"
            )
        detector.name = self.name
        return detector


_origins: WeakKeyDictionary[Detector, _Origin] = WeakKeyDictionary()
_load_lock = RLock()


class UnloadedDetector(Detector):
    """An unpickled detector. On its first use it loads its checkpoint, and becomes an instance of the original class.

    Unpickling itself never fails, because a `multiprocessing.Pool` hangs if a worker cannot unpickle its task.
    """

    def __init__(self, reference: DetectorReference) -> None:
        self._reference = reference

    def __reduce__(self) -> tuple[Any, ...]:
        return UnloadedDetector, (self._reference,), vars(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # pickle and copy probe for optional methods.
            raise AttributeError(name)
        return getattr(_load_in_place(self), name)

    def score_windows(self, windows: list[Window], **options: Any) -> Iterable[WindowScores]:
        return _load_in_place(self).score_windows(windows, **options)


def _load_in_place(target: Detector) -> Detector:
    with _load_lock:
        if isinstance(target, UnloadedDetector):  # Another thread may have loaded it.
            detector = target._reference.load_detector()
            _origins[target] = _origins[detector]
            vars(detector).update(vars(target))  # Attributes that were assigned since unpickling.
            target.__dict__, target.__class__ = vars(detector), type(detector)  # type: ignore[assignment]
    return target


def enable_pickling[T: Detector](detector: T, model: str | Path) -> T:
    """Record that `detector` was just loaded from `model`, and return it."""
    is_path = model not in list_bundled_models() and Path(model).exists()
    _origins[detector] = _Origin(str(Path(model).absolute() if is_path else model), _compute_sampled_hash(detector))
    copyreg.pickle(type(detector), _reduce_detector)
    return detector


def _reduce_detector(detector: Detector) -> Any:
    origin = _origins.get(detector)
    if not origin or origin.sampled_hash != _compute_sampled_hash(detector):
        raise SwaylensError(
            f"cannot pickle or copy the detector {detector.name}: its weights, config or tokenizer are not those of a "
            "checkpoint; call save_pretrained on its model and tokenizer, and load that directory"
        )
    device = str(detector.model.device) if hasattr(detector, "model") else "cpu"
    content_hash = _compute_content_hash(detector)
    return UnloadedDetector, (
        DetectorReference(detector.name, origin.location, device, detector.arithmetic, VERSION, content_hash),
    )


def _compute_sampled_hash(detector: Any) -> str:
    """Takes milliseconds, so that every load can afford it. It reads only a sample of the larger tensors."""
    is_torch = hasattr(detector, "model")
    config_dict = detector.config.to_dict() if is_torch else vars(detector.config)
    state = [_drop_environment_fields(config_dict), getattr(detector.identify_language, "__qualname__", None)]
    if is_torch:
        model = detector.model
        state += [model.training, len(detector.tokenizer), _compute_tensor_crc(model._sample_weights())]
    return _compute_json_hash(state)


def _compute_content_hash(detector: Any) -> str:
    """An int8 graph and its tokenizer are immutable, and the config's `weights_hash` identifies them."""
    state: list[Any] = [_compute_sampled_hash(detector)]
    if hasattr(detector, "model"):
        # transformers leaves the padding and truncation of its last call on the tokenizer.
        state.append(json.loads(detector.tokenizer.backend_tokenizer.to_str()) | {"padding": None, "truncation": None})
        state.append({name: _compute_tensor_crc(tensor) for name, tensor in detector.model.state_dict().items()})
    return _compute_json_hash(state)


def _drop_environment_fields(config_dict: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _drop_environment_fields(value) if name == "encoder_config" else value
        for name, value in config_dict.items()
        if not name.startswith("_") and name != "transformers_version"
    }


def _compute_tensor_crc(tensor: Any) -> int:
    import torch

    return zlib.crc32(tensor.cpu().reshape(-1).view(torch.uint8).numpy())


def _compute_json_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:16]
