"""A gradient log, however it is stored, read a few megabytes at a time."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from adamphase.arrays import Floats, Ints
from adamphase.errors import InputError

LARGEST_GRADIENT = 1e38
MOST_COORDINATES = 200_000
_CHUNK_VALUES = 2**17
_MAPPED_BYTES = 2**25
_TRACK_WIDTH = 1024

Matrix = Callable[[], NDArray[Any]]
"""Opens an array of steps by columns."""


@dataclass(frozen=True)
class Track:
    """Some columns of one matrix: coordinates that the optimizer updated at the same steps."""

    matrix: Matrix
    columns: Ints
    positions: Ints
    """Where each column stands among the log's coordinates."""
    steps: range
    group: int = 0
    is_thinned: bool = False
    """Whether too many of the optimizer's steps are missing for a replay to mean anything."""

    def select(self, which: NDArray[Any] | slice) -> "Track":
        return replace(self, columns=self.columns[which], positions=self.positions[which])

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[Floats]:
        """Its steps from `start` to `stop`, as fresh C-ordered float64 arrays."""
        steps = self.steps[start:stop]
        first, width = self.columns[0], len(self.columns)
        is_run = self.columns[-1] - first == width - 1
        columns = slice(first, first + width) if is_run else self.columns
        rows = max(1, _CHUNK_VALUES // width)
        mapped_rows = max(1, _MAPPED_BYTES // max(1, self.matrix()[:1].nbytes))
        for begin in steps[::mapped_rows]:
            # Opening a file anew lets go of the pages read so far.
            window = self.matrix()[begin : min(begin + mapped_rows, steps.stop)]
            for row in range(0, len(window), rows):
                yield np.array(window[row : row + rows, columns], np.float64, order="C")

    def extremes(self) -> tuple[Floats, Floats]:
        """Each column's lowest and highest value, NaN aside."""
        lowest, highest = np.full((2, len(self.columns)), np.nan)
        for chunk in self.chunks():
            columns = np.ascontiguousarray(chunk.T)
            lowest = np.fmin(lowest, np.fmin.reduce(columns, axis=1))
            highest = np.fmax(highest, np.fmax.reduce(columns, axis=1))
        return lowest, highest


@dataclass
class Log:
    """Readers fill one in. Closing `scratch` deletes the temporary files that they made."""

    name: str
    scratch: ExitStack
    window: slice
    """The rows to judge."""
    wanted: Sequence[str] = ()
    """The names or patterns that the user gave for the gradients."""
    stride: int = 1
    """How much a step column rises in one step of the optimizer."""
    parameters: list[str] = field(default_factory=list)
    indices: list[int] = field(default_factory=list)
    """Each coordinate's index within its parameter."""
    tracks: list[Track] = field(default_factory=list)
    groups: Sequence[Mapping[str, object]] = ({},)
    """The settings that each group was recorded with."""
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Columns or arrays that are not gradients."""
    one_signed: list[str] = field(default_factory=list)
    """Those taken for metrics, since they never change sign."""
    with_blanks: list[str] = field(default_factory=list)
    """Gradients that have a value in only some rows."""
    blank_rows: int = 0
    """Rows of a text file without any value, which is how pandas saves a step of NaN."""
    _spool: IO[bytes] | None = None

    def name_coordinates(self, parameter: str, indices: Sequence[int]) -> Ints:
        """Add a parameter's coordinates, and return their positions."""
        start = len(self.indices)
        self.refuse_too_many(len(indices))
        self.parameters += [parameter] * len(indices)
        self.indices += indices
        return np.arange(start, len(self.indices))

    def refuse_too_many(self, added: int) -> None:
        if (count := len(self.indices) + added) > MOST_COORDINATES:
            raise InputError(
                f"{self.name} has {count:,} coordinates or more, and the limit is "
                f"{MOST_COORDINATES:,}. Rows must be steps: transpose it, or keep a sample."
            )

    def add_track(self, track: Track) -> None:
        starts = range(0, len(track.columns), _TRACK_WIDTH)
        self.tracks += [track.select(slice(start, start + _TRACK_WIDTH)) for start in starts]

    def refuse_unusable(self, track: Track, chunk: Floats, start: int) -> None:
        """Raise for the first unusable value in a chunk that begins at the track's `start`."""
        if found := first_unusable(chunk):
            position = track.positions[found[1]]
            coordinate = f"{self.parameters[position]}[{self.indices[position]}]"
            place = f"In {self.name}, {coordinate} at row {track.steps[start + found[0]]} (from 0)"
            raise unusable(place, chunk[found])

    def spool(self, chunks: Iterable[NDArray[Any]], width: int) -> Matrix:
        """Rows that can be read only once, or slowly, kept in a temporary file."""
        if not self._spool:
            self._spool = self.scratch.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        offset, rows = self._spool.seek(0, 2), 0
        for chunk in chunks:
            self._spool.write(np.asarray(chunk, np.float64).tobytes())
            rows += len(chunk)
        self._spool.flush()
        return mapped(self._spool, np.dtype(np.float64), (rows, width), offset)


def mapped(file: IO[bytes], dtype: np.dtype[Any], shape: tuple[int, int], offset: int) -> Matrix:
    if 0 in shape:
        return lambda: np.empty(shape)
    return lambda: np.asarray(np.memmap(file, dtype, "r", offset, shape))


def first_unusable(values: NDArray[Any]) -> tuple[int, int] | None:
    """The row and column of the first NaN, infinite or absurdly large value."""
    if not values.size or -LARGEST_GRADIENT <= values.min() <= values.max() <= LARGEST_GRADIENT:
        return None
    row, column = np.argwhere(~(np.abs(values) <= LARGEST_GRADIENT))[0]
    return int(row), int(column)


def unusable(place: str, value: float) -> InputError:
    return InputError(
        f"{place} is {'NaN' if np.isnan(value) else format(value, 'g')}, but gradients must be "
        f"finite and within {LARGEST_GRADIENT:g} in size. Remove the steps that the optimizer "
        "skipped, or end the log before this one."
    )
