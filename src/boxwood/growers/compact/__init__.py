"""The search for the best tree within a leaf budget.

From the top down: `learner` runs a fit, `sizing` chooses the budget, `search` keeps the best of many candidate trees,
`local_search` improves one of them, `tree_pass` and `pruning` are its two steps, and `splitter` finds one node's split.
What makes a tree good is all in `objective`.
"""
