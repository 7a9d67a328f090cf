"""Plays the sequences of a range of seeds in memory: `python -m tests.lifecycle FIRST LAST`."""

import gc
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click

from tests.lifecycle.generate import sequence
from tests.lifecycle.memory.world import MemoryWorld
from tests.lifecycle.play import play

_SEEDS_SHOWN = 12


def _play(seed, *, keeps_going):
    game = play(sequence(seed), MemoryWorld(seed), keeps_going=keeps_going)
    return game.tally, game.violations


@click.command()
@click.argument("first", type=int)
@click.argument("last", type=int, required=False)
@click.option("--jobs", type=int, help="Processes. Default: one for each core.")
@click.option("--keep-going", is_flag=True, help="Play each sequence to its end, whatever it breaks.")
def main(first, last, jobs, keep_going):
    """Play the seeds from FIRST to LAST and print a tally, or tell the story of FIRST alone. Exits 1 on a failure."""
    if last is None:
        game = play(sequence(first), MemoryWorld(first), keeps_going=keep_going)
        click.echo(game.story())
        raise SystemExit(bool(game.violations))
    seeds, began = range(first, last + 1), time.monotonic()
    tally, failures = Counter(), defaultdict(dict)
    with ProcessPoolExecutor(jobs, initializer=partial(gc.set_threshold, 100_000)) as pool:
        games = pool.map(partial(_play, keeps_going=keep_going), seeds, chunksize=10)
        for seed, (counts, violations) in zip(seeds, games, strict=True):
            tally += counts
            for violation in violations:
                failures[violation.invariant].setdefault(seed, violation)
    for kind in sorted({kind for kind, _ in tally}):
        click.echo(f"{kind:16}" + ", ".join(f"{n} {end}" for (each, end), n in sorted(tally.items()) if each == kind))
    for invariant, found in sorted(failures.items()):
        soonest = sorted(found, key=lambda seed: found[seed].move)[:_SEEDS_SHOWN]
        click.echo(f"\n{invariant}: {len(found)} sequences, such as {' '.join(map(str, soonest))}")
        click.echo(f"  seed {soonest[0]}, move {found[soonest[0]].move}: {found[soonest[0]].message}")
    failed = {seed for found in failures.values() for seed in found}
    click.echo(f"\n{len(seeds)} sequences in {time.monotonic() - began:.0f} s; {len(failed)} failed")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main()
