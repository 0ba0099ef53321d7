"""Writing a fitted model out."""
