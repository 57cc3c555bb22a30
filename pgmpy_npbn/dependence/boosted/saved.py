"""The saved form of a boosted network: structs that hold data only."""

import msgspec


class SavedEnsemble(msgspec.Struct):
    """The long arrays are little-endian bytes, which JSON holds as base 64."""

    constants: tuple[float, float]
    curves: bytes
    pairs: bytes
    factors: bytes
    splits: bytes
    leaves: bytes
    outputs: bytes


class SavedScore(msgspec.Struct):
    warp: tuple[list[float], list[float], float]
    n_rows: int
    cuts: list[float]
    questions: list[tuple[int, int, int]]


class SavedMechanism(msgspec.Struct, omit_defaults=True):
    """A number has a ``score``, and levels have an ``order``."""

    knots: list[float]
    ensembles: list[SavedEnsemble]
    score: SavedScore | None = None
    order: list[int] | None = None


class SavedBoosted(msgspec.Struct, tag="boosted", tag_field="kind"):
    mechanisms: list[SavedMechanism]
    limit: tuple[int, float]
