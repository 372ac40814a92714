"""What int8 costs the bundled technique models in micro F1, beside their torch code.

python benchmarks/int8_cost.py DATA_DIRECTORY [--arithmetic bf16] [--split dev]
"""

import argparse
from pathlib import Path

import swaylens
from swaylens.cli.process import prepare_process
from swaylens.train.corpora import read_labelled
from swaylens.train.metric import evaluate_by_language

CORPORA = {
    "en": {"PTC": "ptc2019"},
    "multi": {"Slavic": "slavic", "ArMPro": "armpro", "PTC": "ptc2019"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--arithmetic", default="fp32")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    options = parser.parse_args()
    prepare_process()
    print(f"| Model | Data | int8 | {options.arithmetic} |\n|---|---|---|---|")
    for model in options.models:
        detectors = [swaylens.load(model, arithmetic=arithmetic) for arithmetic in ("int8", options.arithmetic)]
        for title, directory in CORPORA[model].items():
            documents = read_labelled([options.data / directory], options.split)
            int8_scores, torch_scores = (
                evaluate_by_language(f"{title} {options.split}", detector.stream(documents), documents)
                for detector in detectors
            )
            for name, scores in int8_scores.items():
                print(
                    f"| {model} | {name} | {scores['micro_f1']:.4f} | {torch_scores[name]['micro_f1']:.4f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
