"""Showing how a tree came about and what it does."""
