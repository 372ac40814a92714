"""spaCy's rule-based tokenizers, in this process or in a child process that starts faster.

Importing spaCy imports torch, which takes longer than spaCy itself. Hiding torch in the caller's process would disable
spaCy's torch components there for good, so it is hidden only in a child process.
"""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from .remote.normalization import CharSpan

if TYPE_CHECKING:
    from spacy.language import Language

# Others get spaCy's multilingual rules: some of its tokenizers need packages that are not installed.
_SPACY_LANGUAGES = ("ar", "bg", "de", "el", "en", "es", "fr", "it", "pl", "ru")


class _TokenizerProcess:
    """Answers one line of JSON with another, and exits when its standard input is closed."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C in an interactive session must not end it.
        )

    def find_tokens(self, text: str, language: str | None) -> list[CharSpan]:
        """Raises OSError or ValueError if the process has ended."""
        assert self._process.stdin and self._process.stdout
        with self._lock:
            try:
                self._process.stdin.write(f"{json.dumps([text, language])}\n".encode())
                self._process.stdin.flush()
                return [(start, end) for start, end in json.loads(self._process.stdout.readline())]
            except BaseException:  # After an interrupt, the next request would read this one's response.
                self.stop()
                raise

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


# By the id of the parent process, since a forked process must not share its parent's pipes.
_processes: dict[int, _TokenizerProcess] = {}
_start_lock = Lock()


def start_tokenizer_process() -> None:
    """Import spaCy in a child process while the caller continues, unless this process has already imported torch."""
    with _start_lock, suppress(OSError):
        if sys.executable and "torch" not in sys.modules and os.getpid() not in _processes:
            _processes[os.getpid()] = _TokenizerProcess()


@atexit.register
def _stop_tokenizer_process() -> None:
    if process := _processes.pop(os.getpid(), None):
        process.stop()


def find_tokens(text: str, language: str | None) -> list[CharSpan]:
    """The tokens that are not white space. `text` has no lone surrogate, which spaCy cannot hash."""
    if process := _processes.get(os.getpid()):
        with suppress(OSError, ValueError):
            return process.find_tokens(text, language)
    tokens = _load_pipeline(language if language in _SPACY_LANGUAGES else "xx")(text)
    return [(token.idx, token.idx + len(token)) for token in tokens if not token.is_space]


@cache
def _load_pipeline(language: str) -> "Language":
    import spacy

    pipeline = spacy.blank(language)
    pipeline.max_length = 2 * 10**6
    if language == "xx":  # Its rules leave a full stop on Georgian words.
        suffixes = [*(pipeline.Defaults.suffixes or ()), r"(?<=[\u10a0-\u10ff])[.჻]"]
        pipeline.tokenizer.suffix_search = spacy.util.compile_suffix_regex(suffixes).search  # type: ignore[union-attr]
    return pipeline


if __name__ == "__main__":
    sys.modules["torch"] = None  # type: ignore[assignment]
    _load_pipeline("en")  # Before the first request, while the parent process imports shap.
    for request in sys.stdin.buffer:
        print(json.dumps(find_tokens(*json.loads(request))), flush=True)
