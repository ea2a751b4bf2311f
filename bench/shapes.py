"""Prints seeded JSON Lines events of shapes that the reference workload does not have."""

import argparse
import itertools
import json
import random
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta

from bench.events import MAKERS, START, WORDS

Event = dict[str, object]


def wide(rng: random.Random) -> Iterator[Event]:
    """200 scalar keys at the top level, each missing from 5% of events."""
    scalars = [make for make in MAKERS if not isinstance(make(rng), list)]
    columns = [(f"{rng.choice(WORDS)}_{n}", rng.choice(scalars)) for n in range(200)]
    while True:
        yield {name: make(rng) for name, make in columns if rng.random() < 0.95}


def nested(rng: random.Random) -> Iterator[Event]:
    """An order, with lists of objects inside lists of objects, and a chain eight objects deep."""

    def item() -> Event:
        return {
            "sku": rng.randrange(50_000),
            "price": {"amount": round(rng.lognormvariate(3, 1), 2), "currency": "EUR"},
            "options": [
                {"name": rng.choice(WORDS), "values": rng.choices(WORDS, k=rng.randint(0, 2))}
                for _ in range(rng.randint(0, 2))
            ],
        }

    def referrer(depth: int) -> Event:
        page: Event = {"page": rng.choice(WORDS), "dwell_ms": rng.randrange(60_000)}
        return page | {"referrer": referrer(depth - 1)} if depth and rng.random() < 0.85 else page

    while True:
        shipments = [
            {"carrier": rng.choice(WORDS), "items": [item() for _ in range(rng.randint(1, 2))]}
            for _ in range(rng.randint(1, 2))
        ]
        yield {"order": {"id": rng.getrandbits(48), "shipments": shipments}, "visit": referrer(7)}


def strings(rng: random.Random) -> Iterator[Event]:
    """A log record of about 3 kB: prose, a stack trace with escapes, and a random token."""
    vocabulary = ["".join(rng.choices(WORDS, k=2))[: rng.randint(2, 11)] for _ in range(5000)]
    vocabulary[::50] = rng.choices(["naïve", "東京", "größe"], k=100)
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    frames = [
        f'\tat {".".join(rng.choices(WORDS, k=4))}("{rng.choice(WORDS)}.java":{rng.randrange(900)})'
        for _ in range(400)
    ]
    while True:
        yield {
            "level": rng.choice(["info", "warn", "error"]),
            "message": " ".join(rng.choices(vocabulary, cum_weights=zipf, k=rng.randint(50, 500))),
            "trace": "\n".join(rng.choices(frames, k=rng.randint(5, 40))),
            "token": rng.randbytes(96).hex(),
        }


SHAPES: dict[str, Callable[[random.Random], Iterator[Event]]] = {
    "wide": wide,
    "nested": nested,
    "strings": strings,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--events", type=int, default=100_000)
    args = parser.parse_args()

    events = SHAPES[args.shape](random.Random(1))
    for n, event in enumerate(itertools.islice(events, args.events)):
        time = START + timedelta(hours=3 * n / args.events)
        record = {"ts": time.isoformat(timespec="milliseconds"), **event}
        sys.stdout.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
