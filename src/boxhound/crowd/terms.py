"""What the owner offers a crowd, and asks of it."""

import json
from dataclasses import asdict, dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any

from boxhound.crowd.stopping import LEAST_ANSWERS
from boxhound.errors import BoxhoundError

UNIT = 1_000_000  # money is kept in millionths, so that sums are exact

_MAX_INSTRUCTIONS = 5000
_RANGES = {"budget": (0, 10**9), "least": (1, 20), "most": (1, 20), "lease_seconds": (1, 86400)}


@dataclass(frozen=True)
class Terms:
    budget: int | None = None  # answers
    money: int | None = None
    price: int = 0  # of an answer
    least: int = LEAST_ANSWERS  # answers for an image
    most: int = 7
    lease_seconds: int = 600
    instructions: str = ""

    @classmethod
    def from_json(cls, text: str) -> "Terms":
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def shown(self) -> dict[str, Any]:
        return asdict(self) | {"money": None if self.money is None else self.money / UNIT, "price": self.price / UNIT}

    def changed(self, **given: Any) -> "Terms":
        """From what a user typed. None or "none" lifts a budget."""
        terms = replace(self, **{name: _parsed(name, value) for name, value in given.items()})
        if "most" in given and "least" not in given:
            terms = replace(terms, least=min(terms.least, terms.most))
        if terms.least > terms.most:
            raise BoxhoundError(f"The least answers for an image ({terms.least}) is above the most ({terms.most}).")
        if terms.money is not None and not terms.price:
            raise BoxhoundError("A budget in money needs a price for each answer. Give one with --price.")
        return terms

    def covers(self, answers: int, money: int) -> bool:
        return (self.budget is None or answers <= self.budget) and (self.money is None or money <= self.money)


def _parsed(name: str, value: Any) -> Any:
    if name == "instructions":
        if len(text := str(value or "").strip().encode(errors="replace").decode()) > _MAX_INSTRUCTIONS:
            raise BoxhoundError(f"The instructions may have at most {_MAX_INSTRUCTIONS:,} characters. Shorten them.")
        return text
    if name not in (*_RANGES, "money", "price"):
        raise BoxhoundError(f'There is no setting "{name}".')
    if name in ("budget", "money") and str(value).strip().lower() in ("none", ""):
        return None
    (low, high), unit = _RANGES.get(name, (0, 10**9)), 1 if name in _RANGES else UNIT
    try:
        if low <= (number := Decimal(str(value))) <= high and (unit > 1 or number == int(number)):
            return round(number * unit)
    except InvalidOperation:
        pass
    kind = "a whole number" if unit == 1 else "a plain number, such as 0.05,"
    raise BoxhoundError(f"The {name.replace('_', ' ')} must be {kind} from {low} to {high:,}, not {value!r}.")
