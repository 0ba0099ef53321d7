"""One full or depth-limited tree from each library, on all cores."""

import joblib
import numpy as np


class Estimator:
    def prepare(self, data):
        """Not timed."""
        return data.array

    def fit(self, X, y):
        self.model.fit(X, y)

    def predict(self, X):
        return self.model.predict(X)


class Boxwood(Estimator):
    def __init__(self, classifies, depth):
        import boxwood as bw

        self.model = (bw.DecisionTreeClassifier if classifies else bw.DecisionTreeRegressor)(max_depth=depth)

    def prepare(self, data):
        return data.frame


class ScikitLearn(Estimator):
    def __init__(self, classifies, depth):
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        self.model = (DecisionTreeClassifier if classifies else DecisionTreeRegressor)(max_depth=depth, random_state=0)


class OneDal(Estimator):
    """It has no single tree, so this is a forest of one, without sampling. It bins to 256 values."""

    def __init__(self, classifies, depth):
        from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

        forest = RandomForestClassifier if classifies else RandomForestRegressor
        self.model = forest(1, bootstrap=False, max_features=None, max_depth=depth, n_jobs=-1, random_state=0)

    def fit(self, X, y):
        super().fit(X, y)
        assert hasattr(self.model, "_onedal_estimator"), "fell back to scikit-learn"


class Ydf:
    def __init__(self, classifies, depth):
        import ydf

        ydf.verbose(0)
        self.classifies = classifies
        self.learner = ydf.CartLearner(
            label="y",
            task=ydf.Task.CLASSIFICATION if classifies else ydf.Task.REGRESSION,
            max_depth=depth + 1 if depth else -1,  # it counts the root
            min_examples=1,
            validation_ratio=0.0,
            num_threads=joblib.cpu_count(),
        )

    def prepare(self, data):
        return {f"x{index}": column for index, column in enumerate(np.ascontiguousarray(data.array.T))}

    def fit(self, X, y):
        self.model, self.is_too_large = self.learner.train({**X, "y": y}), False

    def predict(self, X):
        try:
            answers = self.model.predict(X, use_slow_engine=self.is_too_large)
        except ValueError:  # its fast engine has a limit on nodes
            self.is_too_large = True
            answers = self.model.predict(X, use_slow_engine=True)
        if not self.classifies:
            return answers
        labels = np.array(self.model.label_classes()).astype(int)
        return labels[answers.argmax(axis=1) if answers.ndim == 2 else (answers > 0.5).astype(int)]


CONTENDERS = {"Boxwood": Boxwood, "scikit-learn": ScikitLearn, "oneDAL": OneDal, "YDF": Ydf}
