"""`swaylens demo`"""

import argparse
import logging

from ..options import Subparsers, add_command, add_hardware_options

logger = logging.getLogger(__name__)


def register_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "demo", "serve the Gradio page")
    parser.add_argument("--port", type=int, help="default: the first free port from 7860")
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: loopback only)")
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        default=[],
        help="checkpoint directories or Hub ids to offer beside the bundled models",
    )
    add_hardware_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from swaylens.loading.bundled import list_bundled_models
    from swaylens.space.server import serve
    from swaylens.space.service import Service
    from swaylens.suite import Suite

    suite = Suite(device=options.device, arithmetic=options.arithmetic)
    service = Service(suite, options.model, lazy_models=[name for name in list_bundled_models() if "@" not in name])
    service.warm_up()
    page = serve(service, host=options.host, port=options.port)
    logger.info("Serving on %s (Ctrl+C stops)", page.local_url)
    page.block_thread()
