"""Writing predictions.csv: what each chosen run predicted for each row of the data."""

from typing import Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.experiment.gathering import Collected, StoredPlan
from lsgc_cli.experiment.store import Store
from lsgc_cli.files import replacing
from lsgc_cli.protocols import selection
from lsgc_cli.result_files import as_text


def update(store: Store, plan: StoredPlan, collected: Collected, is_stale: bool) -> None:
    """Write, keep or remove predictions.csv, so that it matches the other result files.

    The file is large, so it is written only once every unit is done. An existing file is rewritten
    only if `is_stale`, which says that some other result file has changed.
    """
    path = store.experiment / "predictions.csv"
    if not plan["config"].get("save_predictions") or collected.provenance["unfinished"]:
        # An earlier plan's file would not match the table. If the store has never held
        # predictions, a file of this name is the user's own, and stays.
        if (store.folder / "predictions").is_dir():
            path.unlink(missing_ok=True)
        return
    if path.exists() and not is_stale:
        return
    layout = collected.layout
    trial_columns = ["method", *layout.conditions, "setting", "seed"]
    chosen = selection.chosen_runs(layout, collected.runs, {})
    # Leave out clustering's averages, which are not runs, and keep one run of each trial.
    chosen = chosen[chosen.index.isin(collected.runs.index)].drop_duplicates(trial_columns)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for number, (index, run) in enumerate(chosen.astype({"seed": int}).iterrows()):
            key, outcome = collected.origins[index]
            arrays = {name: rows[outcome] for name, rows in store.predictions(key).items()}
            columns = _columns(arrays, plan["classes"], are_clusters=layout.rule == "point")
            lines = pd.DataFrame({name: as_text(run[name]) for name in trial_columns} | columns)
            lines.sort_values("row").to_csv(
                file, header=number == 0, index=False, lineterminator="\n"
            )


def _columns(
    arrays: dict[str, Array], classes: list[str] | None, are_clusters: bool
) -> dict[str, Any]:
    """Return one run's stored arrays as the file's columns, with the classes by name.

    `classes` is None for a numeric target. Predicted clusters keep their numbers.
    """
    truth, predicted = arrays["truth"], arrays["predicted"]
    if classes is not None:
        # A row without a label has the index -1, and so gets the empty name at the end.
        names = np.array([*map(_class_as_cell, classes), ""], object)
        truth = names[truth]
        if not are_clusters:
            predicted = names[predicted]
    masks = [arrays["labelled"], arrays["tested"], arrays.get("validation", False)]
    part = np.select(masks, ["labelled", "test", "validation"], "unscored")
    columns = {"row": arrays["row"], "part": part, "truth": truth, "predicted": predicted}
    if "probabilities" in arrays:
        for name, probabilities in zip(classes or (), arrays["probabilities"].T, strict=False):
            columns[f"p_{name}"] = probabilities
    return columns


def _class_as_cell(name: str) -> str:
    """Apply `as_text` to a class's name, unless a spreadsheet reads it as a number, such as -1."""
    return name if pd.notna(pd.to_numeric(name, errors="coerce")) else as_text(name)
