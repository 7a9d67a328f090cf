"""A seed in, a sequence of moves out."""

import random

from tests.lifecycle import moves
from tests.lifecycle.inputs import AGENT, CREDENTIALS, EXTRA, KEYS, NODE_COUNT, SETTINGS, TOKEN, WEB, Input

LENGTH = 10
_MOST_UNREACHABLE = 2  # So that some nodes are always left on which a change can fail.


def sequence(seed, *, with_bad_values=True):
    """On the sandbox only images break, since a container there recovers from a bad value at a time of its own."""
    generator = _Generator(random.Random(seed), with_bad_values)
    return [generator.move(is_first=number == 0) for number in range(LENGTH)]


class _Generator:
    """It never sees a cluster. It keeps only a guess at the state, so that most moves mean something."""

    def __init__(self, chance, with_bad_values):
        self._chance, self._with_bad_values = chance, with_bad_values
        self._count = 1
        self._good = Input(max_unavailable=chance.choice((1, 2, "100%")))
        self._good = self._good._replace(token=chance.choice((None, "t1")), extra=chance.choice((None, "e1")))
        self._applied = [self._good]
        self._harmed = []
        self._crashing = None
        self._has_strangers = self._is_installed = False
        # A sequence leaves out some kinds of trouble, so that it goes deeper into the others.
        self._weights = {
            self._good_apply: 8,
            self._bad_apply: 6,
            self._earlier_apply: 2,
            self._restart: 2,
            self._rollback: 3,
            self._uninstall: 0.7,
        } | {
            kind: weight
            for kind, weight in (
                (self._node_trouble, 5),
                (self._hand_edit, 4),
                (self._stranger, 3),
                (self._loss, 3),
                (self._backup, 1),
            )
            if chance.random() < 0.5
        }
        self._kill_rate = chance.choice((0, 0.25, 0.5))

    def move(self, *, is_first):
        self._count += 1
        if is_first and self._sometimes(0.25):
            self._has_strangers = True
            return moves.InstallByOthers(self._good)
        crashing, self._crashing = self._crashing, None
        if crashing and self._sometimes(0.35):
            return moves.Mend(crashing)
        if not self._is_installed and self._sometimes(0.9):
            return self._bad_apply() if self._sometimes(0.5 if self._has_strangers else 0.15) else self._good_apply()
        return self._chance.choices([*self._weights], [*self._weights.values()])[0]()

    def _sometimes(self, rate):
        return self._chance.random() < rate

    def _flags(self, *accept, may_pause=True):
        skips = any(isinstance(move, moves.NodeDown) for move in self._harmed) and self._sometimes(0.7)
        adopts = self._has_strangers and self._sometimes(0.75)
        flags = {
            "halt": self._sometimes(0.25),
            "pause": may_pause and self._sometimes(0.12),
            "accept": (*accept, *["skip-node:*"] * skips, *["adopt:*"] * adopts),
        }
        if self._sometimes(self._kill_rate):
            most = self._chance.choice((6, 12, 22))
            flags |= {"kill_after": self._chance.randint(1, most), "again": self._sometimes(0.6)}
        return flags

    def _changed(self):
        number, good = self._count, self._good
        changes = {
            "image": (0.55, f"v{number}"),
            "max_unavailable": (0.3, self._chance.choice((1, 2, "100%"))),
            "web": (0.3, None if self._sometimes(0.2) else f"v{number}"),
            "setting": (0.2, f"s{number}"),
            "password": (0.2, f"p{number}"),
            "token": (0.25, None if good.token else f"t{number}"),
            "extra": (0.35, None if good.extra and self._sometimes(0.7) else f"e{number}"),
        }
        return good._replace(**{name: value for name, (rate, value) in changes.items() if self._sometimes(rate)})

    def _apply(self, given):
        self._applied.append(given)
        return moves.Apply(given, **self._flags())

    def _good_apply(self):
        self._good, self._is_installed = self._changed(), True
        return self._apply(self._good)

    def _bad_apply(self):
        field = self._chance.choice(["image", "image", "web", "web", *["setting", "password"] * self._with_bad_values])
        move = self._apply(self._changed()._replace(**{field: f"crash-{self._count}"}))
        if field in ("image", "web") and (move.halt or not self._is_installed):
            self._crashing = f"crash-{self._count}"
        return move

    def _earlier_apply(self):
        return self._apply(self._applied[-1] if self._sometimes(0.7) else self._chance.choice(self._applied))

    def _restart(self):
        return moves.Restart(**self._flags())

    def _rollback(self):
        to = self._chance.randint(1, len(self._applied)) if self._sometimes(0.5) else None
        return moves.Rollback(to, **self._flags("revert:*"))

    def _uninstall(self):
        self._is_installed = False
        return moves.Uninstall(**self._flags(may_pause=False))

    def _node_trouble(self):
        if len(self._harmed) == _MOST_UNREACHABLE or (self._harmed and self._sometimes(0.5)):
            undone = self._harmed.pop(self._chance.randrange(len(self._harmed)))
            return type(undone)(undone.node, is_on=False)
        node = self._chance.choice([n for n in range(NODE_COUNT) if all(n != move.node for move in self._harmed)])
        self._harmed.append(self._chance.choice((moves.Taint, moves.NodeDown))(node))
        return self._harmed[-1]

    def _hand_edit(self):
        if self._sometimes(0.35):
            return moves.DeleteObject(self._chance.choice(KEYS))
        key = self._chance.choice((AGENT, AGENT, WEB, SETTINGS, CREDENTIALS))
        is_bad = self._sometimes(0.25) and (key in (AGENT, WEB) or self._with_bad_values)
        return moves.Hotfix(key, f"{'crash' if is_bad else 'hotfix'}-{self._count}")

    def _stranger(self):
        self._has_strangers = True
        value = f"theirs-{self._count}"
        return moves.InstallByOthers(
            Input(web=value, token=value, extra=value), (self._chance.choice((TOKEN, EXTRA, WEB)),)
        )

    def _loss(self):
        return moves.LoseRecord() if self._sometimes(0.5) else moves.LoseRevision(self._chance.choice((0, 0, 1, 2)))

    def _backup(self):
        return moves.RestoreBackup(self._sometimes(0.5))
