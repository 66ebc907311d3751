import pytest

from discrepancy_core.testing import cases


@pytest.mark.parametrize(("name", "check"), cases("discrepancy-waves"))
def test_contract(name, check):
    check(name)
