"""The life cycle on a real control plane."""

import os

import pytest

from tests.lifecycle.generate import sequence
from tests.lifecycle.sandbox_world import play_side_by_side

SEEDS = range(int(os.environ.get("LIFECYCLE_SANDBOX_SEEDS", "2")))
# A sequence mostly waits, so several share a sandbox. Each batch has its own, so that xdist can spread them.
LANES, BATCH = 5, 50
BATCHES = {f"from seed {first}": SEEDS[first : first + BATCH] for first in SEEDS[::BATCH]}


@pytest.mark.parametrize("seeds", BATCHES.values(), ids=BATCHES)
def test_random_sequences_keep_the_promises(new_sandbox, seeds):
    sequences = [sequence(seed, with_bad_values=False) for seed in seeds]
    games = play_side_by_side(new_sandbox(0), sequences, lanes=min(LANES, len(seeds)))
    stories = [f"seed {seed}: {game.story()}" for seed, game in zip(seeds, games, strict=True) if game.violations]
    assert not stories, "\n\n".join(stories)
