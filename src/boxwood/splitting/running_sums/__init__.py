"""The sums that a scan of sorted rows keeps, from which a criterion computes gains. `base.py` has the interface."""
