"""Fine-tune an exported checkpoint with the stock Trainer. swaylens need not be installed.

python finetune_with_trainer.py CHECKPOINT reviews.csv OUTPUT
"""

import csv
import sys
from pathlib import Path

from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments

IGNORE_INDEX = -100.0


def main(checkpoint: str, table_path: str, output_directory: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
    model = AutoModel.from_pretrained(checkpoint, trust_remote_code=True)
    with Path(table_path).open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["text"], set(filter(None, row["labels"].split(";")))) for row in csv.DictReader(file)]

    used_labels = set().union(*(labels for _, labels in rows))
    model.set_labels([*model.config.labels, *sorted(used_labels - set(model.config.labels))])
    examples = [
        {
            **tokenizer(text),
            # Exclude from the loss every label that the table never uses, instead of treating it as negative.
            "labels": [
                float(label in labels) if label in used_labels else IGNORE_INDEX for label in model.config.labels
            ],
        }
        for text, labels in rows
    ]
    arguments = TrainingArguments(output_directory, num_train_epochs=3, learning_rate=3e-5, save_strategy="no")
    trainer = Trainer(model, arguments, train_dataset=examples, processing_class=tokenizer)
    trainer.train()
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
