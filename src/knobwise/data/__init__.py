"""Labelled texts and word vectors: where they come from, their tokens and their folds."""
