"""Reading a run's tables."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from adamphase.errors import AdamphaseError, InputError, unknown
from adamphase.store.manifest import Manifest
from adamphase.store.store import Out, Store, table_name


def load(out: Out, stage: str | None = None) -> pd.DataFrame:
    """A stage's table as a pandas DataFrame, with one row for each cell.

    Args:
        out: The run's folder or s3:// address.
        stage: The stage's name. A run with one stage needs none.
    """
    store = Store.open(out)
    cure = f"Merge what is finished with `adamphase report {store.address}`."
    manifest = Manifest.of_latest_run(store)
    if manifest is None:
        raise AdamphaseError(f"The latest run in {store.address} has no tables yet. {cure}")
    name = table_name(chosen_stage(stage, list(manifest.status_counts)))
    content = manifest.read_file(store, name)
    if content is None:
        raise AdamphaseError(f"{store.location.describe(name)} is missing or has changed. {cure}")
    frame: pd.DataFrame = pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()
    return frame


def chosen_stage(stage: str | None, stages: list[str]) -> str:
    if stage is None and len(stages) > 1:
        raise InputError(f"This run has several stages. Name one of {', '.join(stages)}.")
    if stage is not None and stage not in stages:
        raise unknown("stage", stage, stages)
    return stage or stages[0]
