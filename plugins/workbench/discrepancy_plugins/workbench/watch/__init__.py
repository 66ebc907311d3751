"""New periods judged against how the past's own periods vary. `verdict.judge` is the way in.

Each period is reduced to signals, such as a column's typical value or its share of empty cells.
Each signal is forecast from its rhythm and the periods before. The past's forecast errors say how
surprising an error is, and how surprising a period's worst error must be for an alarm.
"""
