"""Time, memory and page size of `swaylens report` on many articles, made by repeating the records of a findings file.

python benchmarks/report_scale.py findings.jsonl
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

REPORT_FLAGS = "--by lean --by outlet --by lean,date:month --standardize genre --reference left --cluster outlet"


def write_findings(records, article_count, path):
    """Each copy gets a distinct last line, since a repeated text would count once."""
    rng = Random(0)
    with path.open("w", encoding="utf-8") as output:
        for index, record in enumerate(islice(cycle(records), article_count)):
            last_line, text, outlet = record["paragraphs"][-1], str(index), rng.randrange(200)
            start = last_line["end"] + 1
            line = {"start": start, "end": start + len(text), "text": text, "line": last_line["line"] + 1}
            columns = {
                "outlet": f"Outlet {outlet}",
                "lean": ("left", "center", "right")[outlet % 3],
                "genre": rng.choice(("opinion", "reporting")),
                "date": (datetime(2024, 1, 1) + timedelta(days=1096 * rng.random())).strftime(
                    "%a, %d %b %Y %H:%M:%S GMT"
                ),
                "url": f"https://example.org/{index}",
            }
            paragraphs = [*record["paragraphs"], line | {"techniques": []}]
            print(json.dumps(record | {"id": text, "columns": columns, "paragraphs": paragraphs}), file=output)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("findings", type=Path)
    parser.add_argument("--articles", type=int, default=100_000)
    options = parser.parse_args()
    with options.findings.open(encoding="utf-8") as lines:
        records = [record for record in map(json.loads, islice(lines, 1000)) if record["paragraphs"]]
    with TemporaryDirectory() as directory:
        findings_path, page_path = Path(directory, "findings.jsonl"), Path(directory, "rates.html")
        write_findings(records, options.articles, findings_path)
        command = [sys.executable, "-m", "swaylens.cli", "report", findings_path, *REPORT_FLAGS.split()]
        start_time = time.perf_counter()
        subprocess.run([*command, "-o", page_path], check=True)
        seconds, usage = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
        word_count = sum(record["word_count"] for record in records) // len(records)
        print(f"{options.articles:,} articles of {word_count} words, {findings_path.stat().st_size / 1e6:,.0f} MB")
        print(f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} CPU s), ", end="")
        print(f"peak memory {usage.ru_maxrss / 1024:.0f} MiB, page {page_path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
