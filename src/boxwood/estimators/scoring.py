"""`score`, with each row compared with its own target."""

from typing import Any

from sklearn.base import is_classifier

from boxwood.data.sources import check_row_order, is_dask_frame


class PairedScoreMixin:
    """Goes before scikit-learn's mixin, which would compute a Dask X and y apart, and ignore a pandas index."""

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classifier, and R² for a regressor."""
        from sklearn.metrics import accuracy_score, r2_score  # slow to import

        if is_dask_frame(X) and hasattr(y, "__dask_graph__"):
            from boxwood.distributed.predicting import targets_and_answers

            y, answers, sample_weight = targets_and_answers(self.predict, X, y, sample_weight)
        else:
            check_row_order(X, y=y, sample_weight=sample_weight)
            answers = self.predict(X)
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, answers, sample_weight=sample_weight))
