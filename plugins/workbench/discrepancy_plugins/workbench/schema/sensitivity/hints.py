"""What a column's name suggests that it holds."""

import re
from dataclasses import dataclass
from typing import Self

# These read a name in lower case, with a space between its words.
_KEY = r"\b(id|key|uuid|guid)$|\b(user|cust|customer|order|session|device)id$"
_COUNTER = r"^(index|idx|row|level 0|#)$|\b(no|nr|num|number)$"
_CONTACT = (
    r"\b(e ?mail|(tele)?phone|telefon|tel|mobile|fax|ssn|iban|passport|address|street|card|login|"
    r"(sur|fore|nach|vor)name|(first|last|full|given|family|middle|user|nick) ?name)"
    r"( (no|nr|num|number|line \d|\d))?$"
)
_PERSON = (
    r"^name$|\b(customer|client|user|patient|employee|member|student|person|author|owner|buyer|"
    r"contact|passenger|driver|agent|manager|doctor|recipient|sender|kunde|invoice|order|ticket)"
    r"( (name|code|ref|reference))?$"
)
_THING = (
    r"product|item|sku|categor|type|kind|class|group|model|brand|title|job|occupation|role|depart|"
    r"city|town|county|countr|state|region|district|borough|hood|locat|station|school|team|compan|"
    r"industr|species|status|reason|code|zip|version|colou?r|race|ethnic|month|descr|label|\btag|"
    r"page|path|campaign|variant|plan\b|size|genre|breed|diagnos"
)
_STUDIED = r"\b(subject|participant|respondent|individual|household|account|session|device|firm)$"
_TIME = r"time|date|epoch|\b(ts|at)$|created|updated"


@dataclass(frozen=True)
class Hints:
    """A column's name, and what it suggests.

    Attributes:
        words: The name in lower case, with a space between its words.
        key: As `user_id` does.
        counter: As `index` or `order_number` does.
        contact: As `phone` or `last_name` does.
        person: As `customer` does, or anything else of which there is one for each.
        thing: Products, places or other kinds of thing.
        time: Dates or times.
        owner: Whose rows they are: a key, a person, or anyone else whom a study follows.
    """

    words: str
    key: bool
    counter: bool
    contact: bool
    person: bool
    thing: bool
    time: bool
    owner: bool

    @classmethod
    def of(cls, name: str) -> Self:
        """Those of a name in any style, such as `lastName` or `LAST_NAME`."""
        parted = re.sub(r"([a-z])([A-Z])", r"\1 \2", name)
        words = " ".join(re.findall(r"[^\W_]+|#", parted)).lower()

        def says(pattern: str) -> bool:
            return re.search(pattern, words) is not None

        return cls(
            words,
            key=says(_KEY),
            counter=says(_COUNTER),
            contact=says(_CONTACT),
            person=says(_PERSON),
            thing=says(_THING) and not says(_PERSON),
            time=says(_TIME),
            owner=says(_KEY) or says(_PERSON) or says(_STUDIED),
        )
