"""Where a change lies: the segments that hold it, and the changes of mix that only look like one.

`locating.Locator` is the way in. `search` proposes segments on half of the rows, and `rivals` tests
them on the other half against each way in which the whole table could have changed instead.
"""
