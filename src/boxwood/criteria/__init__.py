"""Split criteria as functions of summed statistics: one file for each, and a registry of their names."""
