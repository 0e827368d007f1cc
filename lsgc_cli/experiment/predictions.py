"""predictions.csv: what the runs that make up the table predicted for each row of the data."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lsgc_cli.arrays import Array
from lsgc_cli.experiment.store import Store
from lsgc_cli.files import replacing
from lsgc_cli.protocols import selection
from lsgc_cli.result_files import as_text

if TYPE_CHECKING:
    from lsgc_cli.experiment.collect import Collected


def update(store: Store, record: dict[str, Any], found: "Collected", stale: bool) -> None:
    """The file is large, so it is written only once every unit is done."""
    path, layout = store.experiment / "predictions.csv", found.layout
    if not record["config"].get("save_predictions") or found.provenance["unfinished"]:
        # What an earlier plan left would not match the table. A user's own file is not ours.
        if (store.folder / "predictions").is_dir():
            path.unlink(missing_ok=True)
        return
    if path.exists() and not stale:
        return
    chosen = selection.chosen_runs(layout, found.runs, {})
    trial_columns = ["method", *layout.conditions, "setting", "seed"]
    chosen = chosen[chosen.index.isin(found.runs.index)].drop_duplicates(trial_columns)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for number, (index, run) in enumerate(chosen.astype({"seed": int}).iterrows()):
            key, outcome = found.origins[index]
            arrays = {name: rows[outcome] for name, rows in store.predictions(key).items()}
            columns = _columns(arrays, record["classes"], are_clusters=layout.rule == "point")
            lines = pd.DataFrame({name: as_text(run[name]) for name in trial_columns} | columns)
            lines.sort_values("row").to_csv(
                file, header=not number, index=False, lineterminator="\n"
            )


def _columns(arrays: dict[str, Array], classes: list[str] | None, are_clusters: bool) -> Any:
    truth, predicted = arrays["truth"], arrays["predicted"]
    if classes is not None:
        names = np.array([*map(_as_cell, classes), ""], object)  # -1, for no label, is the last.
        truth, predicted = names[truth], predicted if are_clusters else names[predicted]
    masks = [arrays["labelled"], arrays["tested"], arrays.get("validation", False)]
    part = np.select(masks, ["labelled", "test", "validation"], "unscored")
    columns = {"row": arrays["row"], "part": part, "truth": truth, "predicted": predicted}
    chances = arrays["probabilities"].T if "probabilities" in arrays else ()
    return columns | {f"p_{name}": p for name, p in zip(classes or (), chances, strict=False)}


def _as_cell(name: str) -> str:
    """A class such as -1 is a number to a spreadsheet, and needs no guard."""
    return name if pd.notna(pd.to_numeric(name, errors="coerce")) else as_text(name)
