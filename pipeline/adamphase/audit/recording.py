"""The recording's format: a line of JSON, then one row of little-endian floats a step.

Rows are only ever appended, so a crash can cost no more than the row being written.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from adamphase.errors import InputError

MAGIC = b"adamphase recording "
VERSION = 1
_ALIGNMENT = 64
_LONGEST_HEADER = 2**28


@dataclass(frozen=True)
class Sample:
    """The recorded coordinates of one parameter, as indices into its flattened form."""

    name: str
    group: int
    indices: list[int]


@dataclass(frozen=True)
class Header:
    row_type: str
    """`<f4` or `<f8`. NaN in a row means that the optimizer passed over that coordinate."""
    groups: list[dict[str, str | float]]
    """For each parameter group: optimizer, beta1, beta2, eps and dtype."""
    samples: list[Sample]
    """In the order of a row."""
    rank: int | None = None
    """Of the process that wrote it, in a distributed run."""

    @property
    def width(self) -> int:
        return sum(len(sample.indices) for sample in self.samples)

    def encode(self) -> bytes:
        text = MAGIC + f"{VERSION}\n{json.dumps(asdict(self))}".encode()
        return text + b" " * (-(len(text) + 1) % _ALIGNMENT) + b"\n"


def read_header(path: Path) -> tuple[Header, int]:
    """The header, and the offset of the first row."""
    with path.open("rb") as file:
        version = file.readline(_ALIGNMENT).removeprefix(MAGIC).strip().decode(errors="replace")
        if version != str(VERSION):
            raise InputError(
                f"{path} is a recording of format {version!r}, and this adamphase reads format "
                f"{VERSION}. Check it with the version that wrote it."
            )
        try:
            fields = json.loads(file.readline(_LONGEST_HEADER))
            groups = [dict(group) for group in fields["groups"]]
            samples = [Sample(**sample) for sample in fields["samples"]]
            header = Header(fields["row_type"], groups, samples, fields.get("rank"))
            known = all(sample.group in range(len(groups)) for sample in samples)
            if not (known and header.width and header.row_type in ("<f4", "<f8")):
                raise ValueError
        except (ValueError, KeyError, TypeError):
            raise InputError(f"The header of {path} is damaged. Record the run again.") from None
        return header, file.tell()
