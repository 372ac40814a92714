"""`python -m swaylens.cli`, which is how torchrun and accelerate launch start the command."""

from .main import main

raise SystemExit(main())
