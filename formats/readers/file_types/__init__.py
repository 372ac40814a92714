"""One reader module per input format. `../registry.py` lists them and describes their interface."""
