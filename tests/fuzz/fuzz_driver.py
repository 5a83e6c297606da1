"""Runs one target under atheris. `run` calls it with the target, a folder for its inputs, and the seconds."""

import json
import random
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["harnessgen", "cronsim"]):
    import cronsim  # noqa: F401 (the product imports it too late to be instrumented)
    from fuzz_targets import TARGETS, seeds

# fmt: off
ODD_VALUES = [
    None, True, 0, -1, 100, 0.5, 1e17, 10**400, 253402300799, float("nan"), float("inf"), "", "97",
    "\ud800", "\0\x1b[2J",
    "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59Z", "2027-01-04", [], [None], [[]], {}, {"type": {}},
]
# fmt: on


def places_in(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def mutate_records(data, most, seed):
    """A random byte mostly just breaks the JSON, so four times in five this changes a value inside it."""
    chance, lines = random.Random(seed), data.split(b"\n")
    if chance.random() < 0.8:
        with suppress(ValueError, IndexError, RecursionError):
            index = chance.randrange(len(lines))
            places = list(places_in(record := json.loads(lines[index])))
            (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
            holder[key] = chance.choice([*ODD_VALUES, json.loads(json.dumps(other[other_key]))])
            lines[index] = json.dumps(record).encode()
            return b"\n".join(lines)[:most]
    return atheris.Mutate(data, most)


def mutate_phrases(phrases):
    """Coverage does not see into a regular expression, so half of the time this splices in words from the seeds."""
    words = [word for phrase in phrases for word in phrase.split(b" ")]

    def mutate(data, most, seed):
        chance, parts = random.Random(seed), data.split(b" ")
        if chance.random() < 0.5:
            return atheris.Mutate(data, most)
        index = chance.randrange(len(parts) + 1)
        parts[index : index + chance.randrange(2)] = [chance.choice(words)]
        return b" ".join(parts)[:most]

    return mutate


def main(name, folder, seconds):
    for number, seed in enumerate(seeds(name)):
        Path(folder, f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-timeout=5", f"-artifact_prefix={folder}-"]
    mutator = mutate_records if name in ("turns", "usage", "narration") else mutate_phrases(seeds(name))
    scratch = Path(f"{folder}.scratch").absolute()
    scratch.mkdir(exist_ok=True)
    atheris.Setup([name, folder, *options], lambda data: TARGETS[name](data, scratch), custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
