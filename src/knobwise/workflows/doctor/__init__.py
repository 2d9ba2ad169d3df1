"""`doctor`: check a laptop or a cluster before a study is run on it."""
