"""Learners that are not trees, to compare trees against."""
