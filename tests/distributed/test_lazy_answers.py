import dask
import numpy as np
import pytest
from sklearn.base import is_classifier
from spread import COLUMNS, customers, spread

import boxwood as bw
from boxwood.estimators.catalogue import FAMILIES


@pytest.mark.parametrize("kind", [kind for family in FAMILIES.values() for kind in family])
def test_every_estimator_answers_lazily(kind):
    frame, read = customers(150).set_index(np.arange(150)[::-1]), []
    model = kind()
    model.fit(frame[COLUMNS], frame["tier" if is_classifier(model) else "spend"])
    lazy = spread(frame, [0, 70]).map_partitions(lambda part: read.append(1) or part, meta=frame.iloc[:0])
    methods = ["predict", "predict_proba"][: 1 + is_classifier(model)]
    promised, expected = ([getattr(model, name)(table) for name in methods] for table in (lazy, frame))
    model.fit(frame[["count"]], frame["count"])
    assert not read
    for answers, wanted in zip(dask.compute(*promised, scheduler="synchronous"), expected, strict=True):
        assert answers.index.equals(frame.index)
        assert answers.to_numpy().ravel().tolist() == pytest.approx(wanted.ravel().tolist())


def test_answers_have_names_and_mistakes_show_at_once():
    frame = customers(100)
    lazy, model = spread(frame, [50]), bw.DecisionTreeClassifier().fit(frame[COLUMNS], frame[["tier", "active"]])
    tiers, actives = model.predict_proba(lazy)
    assert list(tiers.columns) == ["low", "middle", "staff", "top"]
    assert np.array_equal(actives.compute().to_numpy(), model.predict_proba(frame)[1])
    assert model.apply(lazy).compute().tolist() == model.apply(frame).tolist()
    with pytest.raises(bw.BoxwoodError, match=r"lacks 1 column.*'plan'"):
        model.predict(lazy.drop(columns="plan"))
