"""Evidently's drift report on a.csv and b.csv. It runs in an environment of its own."""

import pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset

a, b = (pd.read_csv(name, parse_dates=["day"]) for name in ("a.csv", "b.csv"))
Report([DataDriftPreset()]).run(b, a).save_html("report.html")
