"""Growing the trees of a forest."""
