"""`swaylens translate`"""

import argparse
from pathlib import Path

from swaylens.files import require_unused_path
from swaylens.remote.language_codes import parse_language_code
from swaylens.train.recipe import DEFAULT_TRANSLATOR

from ..options import Subparsers, add_command, add_reading_options, get_read_options


def register_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "translate", "translate a labelled corpus, keeping its paragraphs' labels")
    parser.add_argument("corpora", nargs="+", metavar="CORPUS", help="as for train")
    parser.add_argument("--to", required=True, type=parse_language_code, help="language to translate into")
    parser.add_argument("--language", type=parse_language_code, help="language of documents that state none")
    parser.add_argument("--split", default="train", help="split to take from a directory with splits (default: train)")
    parser.add_argument("--genre", action="store_true", help="the corpus is labelled for genre")
    parser.add_argument("--new-labels", nargs="+", default=[], help="labels of your own that the corpus uses")
    parser.add_argument("--translator", default=DEFAULT_TRANSLATOR, help="Hub id or directory (default: %(default)s)")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="new .jsonl file")
    add_reading_options(parser)
    parser.set_defaults(run=run_translate)


def run_translate(options: argparse.Namespace) -> None:
    from swaylens.train.corpora import read_labelled

    require_unused_path(options.output, allow_empty_directory=False)
    documents = read_labelled(
        options.corpora,
        options.split,
        genre=options.genre,
        extra_labels=options.new_labels,
        read_options=get_read_options(options),
    )
    documents = [document.fill_default_language(options.language) for document in documents]

    from swaylens.train.translation import Translator, write_corpus

    write_corpus(Translator(options.translator).translate_documents(documents, options.to), options.output)
