"""`swaylens push`"""

import argparse
import json
from pathlib import Path

from swaylens.remote.errors import SwaylensError

from ..options import Subparsers, add_command


def register_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "push", "publish one repository per language, and the Space, on the Hub")
    parser.add_argument("namespace", help="your user or organisation on the Hub")
    parser.add_argument(
        "--from",
        dest="source_directory",
        type=Path,
        metavar="DIR",
        help="publish DIR/<language> and DIR/genre (default: the bundled models)",
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="language codes, or genre")
    parser.add_argument(
        "--prefix", default="swaylens", help="repositories are PREFIX-<language>, and the Space is PREFIX"
    )
    parser.add_argument("--no-space", action="store_true", help="publish only the models")
    parser.add_argument("--public", action="store_true", help="create public repositories (default: private)")
    parser.add_argument("--dry-run", action="store_true", help="build and list everything, and upload nothing")
    parser.set_defaults(run=run_command)


def run_command(options: argparse.Namespace) -> None:
    from swaylens.model_cards.publishing import Publisher
    from swaylens.model_cards.suite import find_models_by_route, get_bundled_models_by_route

    models_by_route = (
        find_models_by_route(options.source_directory) if options.source_directory else get_bundled_models_by_route()
    )
    if unknown_routes := set(options.only or ()) - models_by_route.keys():
        raise SwaylensError(f"there is no model for {min(unknown_routes)!r}; available: {', '.join(models_by_route)}")
    models_by_route = {route: models_by_route[route] for route in options.only or models_by_route}
    publisher = Publisher(
        namespace=options.namespace, prefix=options.prefix, public=options.public, dry_run=options.dry_run
    )
    for report in publisher.publish(models_by_route, include_space=not options.no_space):
        print(json.dumps(report), flush=True)
