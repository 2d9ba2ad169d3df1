"""Word vectors: the sources that a study can name, and the rows that a trial gets."""
