"""`python -m swaylens.model_cards` rewrites the bundled models' cards."""

from .suite import render_bundled_cards

for path, card in render_bundled_cards().items():
    path.write_text(card, encoding="utf-8")
