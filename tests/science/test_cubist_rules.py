"""Cubist's rules, evaluated by NumPy, against the `cubist` package."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foodqc.learn.container import decode_container, encode_container
from foodqc.learn.estimators.cubist_rules import RuleCommittees, run_cubist

pytest.importorskip("cubist")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    row_count=st.integers(8, 200),
    committee_count=st.sampled_from([1, 10]),
    offset=st.sampled_from([-50, -0.5, 0, 0.5, 50]),
    is_rounded=st.booleans(),
)
def test_rule_committees_after_serialization_match_cubist_predictions(
    seed, row_count, committee_count, offset, is_rounded
):
    rng = np.random.default_rng(seed)
    scales = 10.0 ** rng.integers(-3, 4, 4)
    inputs = rng.normal(size=(row_count, 4))
    values = offset + np.abs(np.where(inputs[:, 0] > 0, 3 * inputs[:, 1], inputs[:, 2] ** 2)) * np.sign(offset or 1)
    values = values.round() if is_rounded else values + rng.normal(0, 0.1, row_count)
    features = (inputs * scales).astype(np.float32)
    queries = np.vstack([features, rng.normal(0, 3, (50, 4)) * scales]).astype(np.float32)

    rules = decode_container(encode_container(RuleCommittees.fit(features, values, committee_count)))

    expected = run_cubist(features, values, committee_count).predict(queries.astype(float))
    np.testing.assert_allclose(rules.predict(queries), expected, rtol=1e-4, atol=1e-4)
