"""The tables that end a fine-tuning run: what each label did before and does now, on text that it did not train on."""

from collections.abc import Sequence
from random import Random

from swaylens.remote.detector import Detector
from swaylens.remote.records import Record

from ..engine.retention import sample_replay_examples
from ..examples import LabelledExample
from .comparison import compare_records, format_comparison

_UNLABELLED_CHARACTER_COUNT = 6000


def build_fine_tuning_report(
    initial_detector: Detector, detector: Detector, dev: Sequence[LabelledExample], *, is_encoder_frozen: bool
) -> str:
    config = detector.config
    dev_labels = {label for document in dev for label in document.known_labels}
    other_labels = [label for label in initial_detector.config.labels if label in set(config.labels) - dev_labels]
    documents = list(dev)
    if compares_findings := other_labels and not is_encoder_frozen and not config.is_document_classifier:
        documents += sample_replay_examples(
            initial_detector.config, _UNLABELLED_CHARACTER_COUNT, Random(0), split="dev"
        )
    before, after = initial_detector(documents), detector(documents)
    sections = ["There are no held-out labelled rows, so F1 cannot be compared; --dev supplies some."]
    if dev:
        comparison = compare_records(before[: len(dev)], after[: len(dev)], dev)
        sections = [
            f"On {len(dev):,} held-out rows, which also chose the thresholds:",
            format_comparison(comparison, ("before", "after")),
        ]
    if compares_findings:
        sections += [
            "\nThese labels have no held-out labels. Their findings on the held-out rows and on model-written text:",
            _format_finding_counts(before, after, other_labels),
        ]
    elif is_encoder_frozen:
        sections.append(f"The other {len(other_labels)} labels keep their scores, since the encoder was not trained.")
    return "\n".join(sections)


def _format_finding_counts(before: Sequence[Record], after: Sequence[Record], labels: Sequence[str]) -> str:
    def find_paragraphs(records: Sequence[Record], label: str) -> set[tuple[int, int]]:
        return {
            (index, paragraph["line"])
            for index, record in enumerate(records)
            for paragraph in record["paragraphs"]
            if any(finding["label"] == label for finding in paragraph["techniques"])
        }

    lines = [f"{'Findings':<41}  before   after  in both"]
    for label in labels:
        old, new = find_paragraphs(before, label), find_paragraphs(after, label)
        if old or new:
            lines.append(f"{label:<41}{len(old):>8}{len(new):>8}{len(old & new):>9}")
    if unseen_count := len(labels) + 1 - len(lines):
        lines.append(f"{unseen_count} labels have no finding there, before or after.")
    return "\n".join(lines)
