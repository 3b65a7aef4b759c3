"""A sweep's results and metrics as pandas tables."""

import os
from pathlib import Path
from typing import Any

from jaxgames.base.errors import UsageError
from jaxgames.base.files import read_versioned
from jaxgames.runs.metrics import read_metrics
from jaxgames.studies.cells import FORMAT, MARKER, VERSION
from jaxgames.studies.standings import sweep_standings


def dataframes(sweep: str | os.PathLike[str]) -> tuple[Any, Any]:
    """Loads a sweep into pandas, which the extra `pandas` installs.

    Args:
        sweep: Its folder. It need not have finished.

    Returns:
        Two `DataFrame`s. The first has the rows of results.csv. The second has a row for each
        iteration of each cell: the grid's keys, the `seed`, and the metrics.

    Example:
        ```python
        rows, metrics = jaxgames.dataframes("runs/sweep-nogo")
        print(metrics.groupby(["search.simulations", "iteration"]).loss.mean())
        ```
    """
    try:
        import pandas as pd
    except ImportError as error:
        raise UsageError("dataframes needs pandas; install it, or the extra pandas") from error
    folder = Path(sweep).expanduser()
    if not (folder / MARKER).is_file():
        raise UsageError(f"{folder} holds no sweep")
    table, pools, _ = sweep_standings(folder, read_versioned(folder / MARKER, FORMAT, VERSION))
    metrics = [
        cell.entry["setting"] | {"seed": cell.seed} | row
        for pool in pools
        for cell in pool
        if cell.entry["run"]
        for row in read_metrics(folder / cell.entry["run"])
    ]
    return pd.DataFrame(table.rows), pd.DataFrame(metrics)
