"""Labelled files as people save them.

`files` turns any form into a `Table` of cells, `columns` finds its text and label, and `reading`
makes a `Dataset` of them. Each step says what it guessed and counts what it left out.
"""
