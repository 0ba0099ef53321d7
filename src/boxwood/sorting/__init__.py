"""Each column's rows in order of value."""
