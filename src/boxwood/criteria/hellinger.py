"""The Hellinger criterion, for a rare class.

With class weights w that add up to W, the loss is (Σ √w)² − W. For two classes with totals P and N that is 2 √(P N), so
a split's gain is √(P N) times the squared Hellinger distance between the ways in which the two classes are divided.
How common each class is therefore changes no node's choice of split.
"""

import math
from typing import Any

from boxwood.criteria.classification import ClassCriterion
from boxwood.runtime.compiling import with_methods


@with_methods
class Hellinger(ClassCriterion):
    impurity_name = "Hellinger impurity"
    scale_to_gini = 0.5

    def term(self, weight: float) -> Any:
        return math.sqrt(weight) if weight > 0 else 0.0

    def loss(self, terms: float, weight: float, n_outputs: int) -> Any:
        # Several outputs share one sum of terms, so the loss is that of their mean.
        return terms * terms / n_outputs - n_outputs * weight
