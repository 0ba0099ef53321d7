"""Fitting and predicting on Dask frames. Only coordination lives here."""
