"""The explorer: one page on which a reader moves through every stage's table.

Python decides all that a picture means: scales, ticks, colours and the reason for each blank. The
scripts in `templates/explorer/` only cut slices and draw them.
"""
