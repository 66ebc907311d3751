"""Results as a notebook shows them."""

import re

import discrepancy_core as dc


def cells(result):
    return re.findall("<td>(.*?)</td>", result._repr_html_())


def test_an_estimate_shows_its_interval_and_keeps_its_note_as_text():
    bound = dc.Estimate(0.5, (0.25, 0.75), "lower-bound", "nats", {"note": "<b> & more"})
    assert cells(bound) == ["0.5 nats", "at least 0.25, no upper limit", "lower-bound"]
    assert bound._repr_html_().endswith("<p>&lt;b&gt; &amp; more</p>")
    assert cells(dc.Estimate(2.0, (1.0, 3.0), "estimate", ""))[:2] == ["2", "1 to 3"]


def test_a_test_shows_its_p_value_and_brings_no_style():
    result = dc.TestResult(1.5, 0.001, 0.3)
    assert cells(result) == ["0.001", "1.5", "0.3"] and "style" not in result._repr_html_()
