"""A user's own model: a function in a file, or any callable in Python."""

from knobwise.trainable.user.model import user_model

__all__ = ["user_model"]
