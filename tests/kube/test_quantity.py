from fractions import Fraction

import pytest

from planner.kube.quantity import canonical_quantity, parse_quantity


@pytest.mark.parametrize(
    ("quantity", "amount"), [("500m", Fraction(1, 2)), (0.1, Fraction(1, 10)), ("1.5Ki", 1536), ("-2e3", -2000), (3, 3)]
)
def test_amount(quantity, amount):
    assert parse_quantity(quantity) == amount


@pytest.mark.parametrize(
    "text", ["", "Gi", "1K", "1 Gi", "1GB", "1e", "1e999999999", "\u0661", True, None, float("nan")]
)
def test_what_is_not_a_quantity(text):
    assert (parse_quantity(text), canonical_quantity(text)) == (None, None)
