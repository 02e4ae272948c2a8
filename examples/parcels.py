"""Prices 5,000 parcels, slowly. docs/tutorial.md finds out why."""
import random

TARIFF = "\n".join(f"{zone},{300 + 15 * zone},{40 + zone}" for zone in range(200))


def parse_rate(row: str) -> tuple[int, tuple[int, int]]:
    zone, base, per_kilo = row.split(",")
    return int(zone), (int(base), int(per_kilo))


def load_rates() -> dict[int, tuple[int, int]]:
    return dict(map(parse_rate, TARIFF.splitlines()))


def postage(zone: int, kilos: int) -> int:
    base, per_kilo = load_rates()[zone]
    return base + per_kilo * kilos


def main() -> None:
    dice = random.Random(1)
    cents = 0
    for _ in range(5000):
        cents += postage(dice.randrange(200), dice.randint(1, 30))
    print(f"5,000 parcels cost {cents / 100:,.2f}")


if __name__ == "__main__":
    main()
