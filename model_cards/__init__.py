"""Model cards, generated from a checkpoint's config, and publishing on the Hub."""
