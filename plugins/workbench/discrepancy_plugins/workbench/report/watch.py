from dataclasses import dataclass
from ..watch.results import History
@dataclass(frozen=True)
class Watch(History):
    pass
