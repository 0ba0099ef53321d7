"""Conditions on several columns: weighted sums, with squares and products if asked."""
