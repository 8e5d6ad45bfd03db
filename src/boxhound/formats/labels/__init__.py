"""Boxes in the formats of other tools. `table` lists them."""
