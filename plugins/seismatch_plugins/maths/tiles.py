"""Work cut into tiles that do not depend on the number of threads, so that neither do the results."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Tile = TypeVar("Tile")
Result = TypeVar("Result")

_lock = Lock()
_limits: list[Any] = []


def spans(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """BLAS splits its sums by its own thread count, which would change the last bits."""
    # The limit is the whole process's, so the first caller to come sets it and the last to leave lifts it.
    with _lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


def usable_threads() -> int:
    """As many as BLAS would take: every core, unless OMP_NUM_THREADS or the affinity says otherwise."""
    # The limit knows what it replaced, also when the caller is already within one.
    with serial_blas():
        return _limits[0].get_original_num_threads().get("blas") or os.cpu_count() or 1


def map_tiles(work: Callable[[Tile], Result], tiles: Sequence[Tile], threads: int) -> list[Result]:
    with serial_blas():
        if min(threads, len(tiles)) <= 1:
            return [work(tile) for tile in tiles]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, tiles))
