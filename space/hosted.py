"""The entry point of a Space on the Hub. `swaylens push` uploads it as `app.py`, beside `suite.json`."""

import json
import os
from pathlib import Path

# Absolute imports, because the Space runs this file as a script.
from swaylens.space.server import serve
from swaylens.space.service import Service
from swaylens.suite import Suite

if __name__ == "__main__":
    # The Hub client reads private repositories with the Space's HF_TOKEN secret.
    service = Service(Suite(**json.loads(Path(__file__).with_name("suite.json").read_bytes())))
    service.warm_up()
    serve(service, host=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")).block_thread()
