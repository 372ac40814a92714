"""Encoders, adapters, checkpoints and the cache: from a model name to a detector."""
