"""The model contract, the built-in models and their engines."""
