"""The columns of a Dask frame.

The frame is computed once, since its rows may come in another order each time. Its partitions then wait on
the workers or, without a cluster, in temporary files.
"""

import hashlib
import math
import pickle
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
import pandas as pd
from dask.dataframe.dispatch import concat

from opus._util.parallel import dask_client, on_a_worker, poll
from opus._util.progress import count_bar
from opus.data.columns import common_order
from opus.data.pairing import index_of, is_dask
from opus.data.sources import Frame, Source, Work, named_frame

JOB_CELLS = 2**24  # a job takes several columns while they hold no more than this


def frame_of(X: Any, progress: bool | None) -> Frame:
    frame = named_frame(X.columns.tolist(), 0, X.__getitem__)
    client = _client_of(X)
    source = _OnDisk() if client is None else _OnWorkers(client)
    try:
        n_rows = source.compute(X.to_delayed(), progress)
    except BaseException:
        source.close()
        raise
    return replace(frame, n_rows=n_rows, fetch=source.fetch, source=source)


def frame_with(X: Any, given: dict[str, Any], progress: bool | None) -> tuple[Frame, dict[str, Any]]:
    """The frame and the per-row arguments. A Dask column that is divided like X is computed together with it.

    If any other argument has an index, the frame has X's, to pair them by.
    """
    n_columns = len(X.columns)
    alike = {
        role: values
        for role, values in given.items()
        if is_dask(values) and values.ndim == 1 and values.divisions == X.divisions
    }
    others = [values for role, values in given.items() if role not in alike]
    needs_index = any(is_dask(values) or index_of(values) is not None for values in others)
    if not alike and not needs_index:
        return frame_of(X, progress), given
    roles = list(alike)

    def opus_paired(part: pd.DataFrame, *columns: pd.Series) -> pd.DataFrame:
        added = {}
        for role, column in zip(roles, columns, strict=True):
            if not column.index.equals(part.index):
                # A shuffle may order a partition differently each time, but 0, 1, 2, ... may be no labels.
                is_numbered = any(one.index.equals(pd.RangeIndex(len(one))) for one in (part, column))
                is_alike = len(column) == len(part) and column.index.isin(part.index).all()
                if is_numbered or not is_alike or not column.index.is_unique:
                    raise ValueError(
                        f"a partition of {role} has another index than the table's: "
                        f"make {role} a column of the table, and give its name"
                    )
                column = column.loc[part.index]
            added[f"<{role}>"] = column.array
        return part.assign(**added, **({"<index>": part.index.to_flat_index()} if needs_index else {}))

    meta = opus_paired(X._meta, *(values._meta for values in alike.values()))
    whole = frame_of(
        X.map_partitions(opus_paired, *alike.values(), meta=meta, enforce_metadata=False), progress
    )
    try:
        paired = {
            role: whole.series(n_columns + at).rename(alike[role].name) for at, role in enumerate(roles)
        }
        index = pd.Index(whole.series(len(whole.names) - 1)) if needs_index else None
    except BaseException:
        whole.source.close()
        raise
    if needs_index:
        paired = {role: values.set_axis(index) for role, values in paired.items()}
    return replace(whole.select(range(n_columns)), index=index), given | paired


def _client_of(X: Any) -> Any:
    """That of joblib's backend, else the one that holds the frame, else the default one."""
    if (distributed := sys.modules.get("distributed")) is None or on_a_worker():
        return None
    with suppress(ValueError):
        held = (future.client for future in distributed.futures_of(X))
        return dask_client() or next(held, None) or distributed.default_client()
    return None


def _joined(pieces: list[pd.Series]) -> pd.Series:
    """As Dask joins them: categories are united, and an empty partition has no say in the type.

    They stay ordered only if one partition declares an order that holds all the others.
    """
    pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
    if all(isinstance(piece.dtype, pd.CategoricalDtype) for piece in pieces):
        orders = [piece.cat.categories for piece in pieces if piece.cat.ordered]
        whole = common_order([order.tolist() for order in orders]) if len(orders) == len(pieces) else None
        pieces = [
            piece.cat.as_unordered() if whole is None else piece.cat.set_categories(orders[whole])
            for piece in pieces
        ]
    return concat(pieces, uniform=True).reset_index(drop=True)


class _OnDisk(Source):
    lazy = True

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="opus-")

    def compute(self, parts: list[Any], progress: bool | None) -> int:
        self._files = [Path(self._folder.name, str(number)) for number in range(len(parts))]
        saved = dask.compute(*map(dask.delayed(_save), parts, self._files), scheduler="threads")
        self._offsets = [offsets for _, offsets in saved]
        return sum(n_rows for n_rows, _ in saved)

    def fetch(self, place: int) -> pd.Series:
        pieces = []
        for path, offsets in zip(self._files, self._offsets, strict=True):
            with path.open("rb") as file:
                file.seek(offsets[place])
                pieces.append(pickle.load(file))
        return _joined(pieces)

    def close(self) -> None:
        self._folder.cleanup()


def _save(part: pd.DataFrame, path: Path) -> tuple[int, list[int]]:
    offsets = []
    with path.open("wb") as file:
        for _, column in part.reset_index(drop=True).items():
            offsets.append(file.tell())
            pickle.dump(column, file, pickle.HIGHEST_PROTOCOL)
    return len(part), offsets


class _OnWorkers(Source):
    """Each column is put together on one worker. Tasks are local functions, so they go by value."""

    lazy = True

    def __init__(self, client: Any) -> None:
        self._client = client
        self._parts: list[Any] = []  # futures of (digest, partition)
        self._digests: list[bytes] = []

    def compute(self, parts: list[Any], progress: bool | None) -> int:
        def opus_partition(part: pd.DataFrame) -> tuple[bytes, pd.DataFrame]:
            plain = part.astype({name: str for name, dtype in part.dtypes.items() if dtype == "object"})
            rows = pd.util.hash_pandas_object(plain, index=False).to_numpy() if part.size else b""
            return hashlib.blake2b(rows, digest_size=16).digest(), part.reset_index(drop=True)

        n_rows = 0
        with (
            self._tasks() as tasks,
            count_bar(progress, total=len(parts), desc="computing", unit="part") as show,
        ):
            self._parts = self._client.compute([*map(dask.delayed(opus_partition), parts)])
            tasks += self._client.map(lambda held: (held[0], len(held[1])), self._parts, pure=False)
            for task in tasks:
                digest, size = task.result()
                self._digests.append(digest)
                n_rows += size
                show(len(self._digests))
        return n_rows

    def fetch(self, place: int) -> pd.Series:
        with self._tasks() as tasks:
            tasks += self._pieces([place])
            return _gathered(self._digests, self._client.gather(tasks))(0)

    def each(self, frame: Frame, work: Work, positions: Sequence[int]) -> Iterator[Any]:
        from opus._util.cluster import on_cluster

        shared = work, frame.names, frame.n_rows, self._digests
        with self._tasks(), on_cluster(self._client, shared, -1) as pool:
            size = max(1, min(JOB_CELLS // max(frame.n_rows, 1), math.ceil(len(positions) / (2 * pool.size))))
            batches = deque(positions[first : first + size] for first in range(0, len(positions), size))
            running: deque[Any] = deque()
            while batches or running:
                while batches and len(running) <= pool.size:  # more would only fill the workers' memory
                    batch = batches.popleft()
                    running.append(pool.submit(_work_on, batch, *self._pieces([*map(frame.place, batch)])))
                poll(pool, [running[0]])
                yield from running[0].result()
                running.popleft().release()

    def close(self) -> None:
        from opus._util.cluster import release

        release(self._client, self._parts)

    def _pieces(self, places: list[int]) -> list[Any]:
        def opus_columns(held: tuple[bytes, pd.DataFrame]) -> tuple[bytes, pd.DataFrame]:
            return held[0], held[1].iloc[:, places]

        if not self._parts:
            raise ValueError("the partitions of X have been released")
        return self._client.map(opus_columns, self._parts, pure=False)

    @contextmanager
    def _tasks(self) -> Iterator[list[Any]]:
        """A list for futures that end with the block. After an error, a traceback must not keep the rest."""
        from opus._util.cluster import connected, release

        tasks: list[Any] = []
        try:
            with connected(self._client):
                yield tasks
        except BaseException:
            self.close()
            raise
        finally:
            release(self._client, tasks)


def _gathered(
    digests: list[bytes], pieces: Sequence[tuple[bytes, pd.DataFrame]]
) -> Callable[[int], pd.Series]:
    """A partition that was lost and computed again must line up with the columns taken from it before."""
    for number, (digest, _) in enumerate(pieces):
        if digest != digests[number]:
            raise ValueError(
                f"partition {number} of X was lost with its worker, and came out differently when computed "
                "again: try once more, or write X to Parquet first"
            )
    return lambda index: _joined([piece.iloc[:, index] for _, piece in pieces])


def _work_on(shared: tuple[Any, ...], positions: list[int], stop: Any, *pieces: Any) -> list[Any]:
    work, names, n_rows, digests = shared
    column, results = _gathered(digests, pieces), []
    for index, position in enumerate(positions):
        if not stop[0]:
            results.append(work(Frame(names, n_rows, {position: column(index)}.__getitem__), position))
    return results
