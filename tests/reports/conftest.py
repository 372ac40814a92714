import pytest

from swaylens.remote.detector import compute_text_hash
from swaylens.remote.documents import Document


@pytest.fixture
def make_record():
    """A function that builds a record with Loaded_Language on each "vile". Keyword arguments are its columns."""

    def build_record(text, id=None, **columns):
        document = Document(text)
        sentences = [[*document.prose.mapping.map_to_source(start, end)] for start, end, *_ in document.sentences]
        paragraphs = []
        for line in document.paragraphs:
            spans = [
                {"start": start, "end": start + 4, "score": 0.9, "quoted": False, "sentence": index}
                for index, bounds in enumerate(sentences)
                for start in range(*bounds)
                if line.start <= start < line.end and text.startswith("vile", start)
            ]
            techniques = [{"label": "Loaded_Language", "score": 0.9, "spans": spans}] if spans else []
            paragraphs.append({**line._asdict(), "techniques": techniques})
        text_hash = compute_text_hash(text)
        fields = {"language": "en", "model": "absent", "threshold": 0.5, "text_sha256": text_hash, "columns": columns}
        return {"id": id or text_hash[-8:], **fields, "sentences": sentences, "paragraphs": paragraphs}

    return build_record


@pytest.fixture
def make_article(make_record):
    """As `make_record`, for a distinct text of 10 sentences and 50 words, of which `count` have a finding."""
    serial_numbers = iter(range(10**6))

    def build_article(count, **columns):
        sentences = ["It was a vile plan."] * count + ["The council met on Monday."] * (9 - count)
        return make_record(" ".join([f"This is article number {next(serial_numbers)}.", *sentences]), **columns)

    return build_article


@pytest.fixture
def get_row():
    def find_row(report, group="all", technique="all"):
        return next(row for row in report.rows if (row["group"], row["technique"]) == (group, technique))

    return find_row
