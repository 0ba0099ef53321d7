"""From encoded columns to a tree: criteria, split finders and the grower."""
