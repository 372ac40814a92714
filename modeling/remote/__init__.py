"""The code that is copied into every checkpoint.

It may import only the standard library, torch, transformers and, as `from .x import y`, its siblings.
"""
