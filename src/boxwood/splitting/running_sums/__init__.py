"""How splits are scored. Every finder works with every criterion through `base.Criterion`."""
