"""`tune` and `recipe`: search on most of the examples, and score the winner on the rest."""
