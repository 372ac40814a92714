"""Seconds per epoch of swaylens's loop and of the stock Trainer, on the same encoder, adapter and precision.

python benchmarks/training.py PTC_DIRECTORY
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter

from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSequenceClassification, Trainer, TrainingArguments
from transformers.trainer_callback import PrinterCallback

from swaylens.auto import TaggerModel
from swaylens.cli.process import keep_freed_memory
from swaylens.loading.encoders import get_pretrained_kwargs, load_encoder
from swaylens.remote.devices import get_default_device, has_fast_bf16
from swaylens.train.data import load_data
from swaylens.train.engine.run import start_run
from swaylens.train.engine.stages import Stages
from swaylens.train.recipe import load_recipe


def time_swaylens(recipe, data):
    with TemporaryDirectory() as output_directory, start_run(recipe, Path(output_directory), data.train) as run:
        stages = Stages(run, recipe, data)
        detector = stages.create_detector(TaggerModel, stages.labels)
        start_time = perf_counter()
        stages.train("timed", detector, data.train, score_dev=lambda _: 0.0)
        return perf_counter() - start_time


def time_trainer(recipe, data, **options):
    labels = sorted({annotation.label for document in data.train for annotation in document.annotations})
    _, tokenizer = load_encoder(recipe.encoder, layers=1)
    model = AutoModelForSequenceClassification.from_pretrained(
        **get_pretrained_kwargs(recipe.encoder),
        num_hidden_layers=recipe.layers,
        num_labels=len(labels),
        problem_type="multi_label_classification",
    )
    if recipe.lora_rank:
        layers = ["query", "key", "value", "dense"]
        model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", r=recipe.lora_rank, target_modules=layers))
    start_time = perf_counter()
    examples = [
        {
            **tokenizer(paragraph.text, truncation=True, max_length=recipe.window),
            "labels": [float(label in paragraph_labels) for label in labels],
        }
        for document in data.train
        for paragraph, paragraph_labels in zip(document.paragraphs, document.get_paragraph_labels(), strict=True)
    ]
    device = get_default_device()
    with TemporaryDirectory() as output_directory:
        arguments = TrainingArguments(
            output_directory,
            num_train_epochs=1,
            bf16=has_fast_bf16(device),
            use_cpu=device.type == "cpu",
            save_strategy="no",
            disable_tqdm=True,
            **options,
        )
        trainer = Trainer(model, arguments, train_dataset=examples, processing_class=tokenizer)
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return perf_counter() - start_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--articles", type=int, default=40, help="size of the random sample that makes an epoch")
    parser.add_argument("--lora-rank", type=int, default=16)
    options = parser.parse_args()
    keep_freed_memory()  # For both sides.
    recipe = load_recipe("en", train=[options.corpus], epochs=1, lora_rank=options.lora_rank)
    data = load_data(recipe)
    data = replace(data, train=Random(0).sample(data.train, options.articles))
    print(
        f"{sum(len(document.paragraphs) for document in data.train)} lines\n\n| Loop | Seconds | Ratio |\n|---|---|---|"
    )
    swaylens_seconds = time_swaylens(recipe, data)
    print(f"| swaylens | {swaylens_seconds:.1f} | 1 |", flush=True)
    for name, trainer_options in {
        "Trainer, defaults (8 lines a batch)": {},
        "Trainer, 16 lines a batch": {"per_device_train_batch_size": 16},
        "Trainer, 64 lines a batch, grouped by length": {
            "per_device_train_batch_size": 64,
            "train_sampling_strategy": "group_by_length",
        },
    }.items():
        seconds = time_trainer(recipe, data, **trainer_options)
        print(f"| {name} | {seconds:.1f} | {seconds / swaylens_seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
