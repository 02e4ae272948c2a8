"""A small order-processing program for `make demo` to trace."""
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

PRICES = {"tea": 4.5, "mug": 9.0, "pot": 24.0, "tray": 13.5}
COUPON = re.compile(r"SAVE(\d+)")


@dataclass
class Line:
    item: str
    quantity: int

    def price(self) -> float:
        return PRICES[self.item] * self.quantity


@dataclass
class Order:
    lines: list[Line]
    coupon: str

    def discount(self) -> float:
        match = COUPON.fullmatch(self.coupon)
        return int(match[1]) / 100 if match else 0

    def total(self) -> float:
        return sum(line.price() for line in self.lines) * (1 - self.discount())


def requests(count: int) -> Iterator[str]:
    dice = random.Random(1)
    for _ in range(count):
        lines = [[item, dice.randint(1, 4)] for item in PRICES if dice.random() < 0.6]
        yield json.dumps({"lines": lines, "coupon": dice.choice(["", "SAVE10", "SAVE25"])})


def handle(request: str) -> float:
    fields = json.loads(request)
    return Order([Line(*line) for line in fields["lines"]], fields["coupon"]).total()


if __name__ == "__main__":
    print(f"100,000 orders come to {sum(map(handle, requests(100_000))):,.2f}")
