"""Oblique splits, which are conditions on several columns: weighted sums, with squares and products if asked."""
