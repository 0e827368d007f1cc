from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image


@pytest.fixture
def folder(tmp_path, monkeypatch, rng):
    """Ramps across and down, of which three each lie in a labelled subfolder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LSGC_CACHE_DIR", str(tmp_path / "cache"))
    across = np.tile(np.arange(0, 256, 17), (16, 1))
    for name, ramp in (("across", across), ("down", across.T)):
        Path("ramps", name).mkdir(parents=True)
        for number in range(6):
            noisy = (ramp * 0.8 + rng.integers(0, 40, ramp.shape)).astype(np.uint8)
            Image.fromarray(noisy).save(f"ramps/{name}{'/' if number < 3 else '-'}{number}.png")
    for stray in (".DS_Store", "across/._0.png", "notes.txt"):
        Path("ramps", stray).write_text("no picture")
    return Path("ramps")


@pytest.fixture
def check_filled():
    def check(path):
        filled = pd.read_csv(path)
        assert (
            list(filled) == ["path", "label", "confidence", "label_guess", "label_row"]
            and len(filled) == 12
        )
        for picture, label in zip(filled["path"], filled["label"], strict=True):
            assert (Path(path).parent / picture).is_file() and label in picture

    return check
