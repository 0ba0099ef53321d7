"""A forest's bags, and training its trees."""
