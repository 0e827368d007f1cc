from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from lsgc_cli.columns import picture_files
from lsgc_cli.datasets.dataset import DatasetSpec
from lsgc_cli.encoding import TableEncoder
from lsgc_cli.errors import InputError

RAMP = np.tile(np.arange(0, 256, 17, dtype=np.uint8), (16, 1))


def test_sizes_modes_and_rotation_make_no_difference(tmp_path):
    grey, turned = Image.fromarray(RAMP), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    grey.save(tmp_path / "0.png")
    grey.convert("P").save(tmp_path / "1.gif")
    grey.resize((160, 96), Image.Resampling.NEAREST).convert("CMYK").save(tmp_path / "2.JPG")
    grey.rotate(90).save(tmp_path / "3.jpg", exif=turned)
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "4.png")
    Image.fromarray(np.dstack([0 * RAMP, 255 - RAMP])).save(tmp_path / "5.png")  # Ink on glass.
    X = TableEncoder().fit_transform(pd.DataFrame({"a": sorted(tmp_path.iterdir())}))
    assert X.shape == (6, 32 * 32) and np.abs(X - X[0]).max() < 0.05 and np.ptp(X[0]) == 1


def test_a_folder_is_labelled_and_its_table_can_be_read_again(folder, lsgc, caplog, check_filled):
    lsgc("label", folder, "-o", "out/filled.csv")
    check_filled("out/filled.csv")
    assert "skipped 1 other file(s), such as notes.txt" in caplog.text
    again = DatasetSpec(path="out/filled.csv", label="label").load(Path())
    assert again.checksum == DatasetSpec(path=folder).load(Path()).checksum


def test_the_checksum_follows_the_pictures(folder):
    before = DatasetSpec(path=folder).load(Path()).checksum
    Image.fromarray(RAMP).save(folder / "down/0.png")
    assert DatasetSpec(path=folder).load(Path()).checksum != before


def test_a_picture_that_is_damaged_absent_or_huge_is_named(folder, lsgc, monkeypatch):
    def error(data=folder):
        return lsgc("label", data, "-o", "out.csv", status=2).stderr

    Path("list.csv").write_text("file,label\na.png,x\nb.png,y\n")
    assert "a.png: the picture cannot be read: no such file" in error("list.csv")
    (folder / "down/1.png").write_bytes((folder / "down/1.png").read_bytes()[:90])
    with pytest.raises(InputError, match=r"down/1\.png: the picture cannot be read"):
        DatasetSpec(path=folder).load(Path())
    monkeypatch.setattr(picture_files, "MAX_PIXELS", 255)
    assert "over the limit of 255 pixels" in error()


@pytest.mark.parametrize("peaks", [(4000, 4200), (-0.5, 0.25)])
def test_deep_pictures_share_one_scale(tmp_path, peaks):
    for number, peak in enumerate(peaks):
        values = RAMP / 255 * peak
        Image.fromarray(values.astype(np.uint16 if peak > 1 else np.float32)).save(
            tmp_path / f"{number}.tif"
        )
    X = TableEncoder().fit_transform(pd.DataFrame({"a": sorted(tmp_path.iterdir())}))
    slopes = X[:, -1] - X[:, 0]
    assert slopes[0] / slopes[1] == pytest.approx(peaks[0] / peaks[1], rel=0.02)


def test_every_format_is_read_and_a_guarded_name_is_found(folder, lsgc):
    for name in ("a.avif", "b.ppm", "c.jp2", "=p.png"):
        Image.fromarray(RAMP).convert("RGB").save(folder / name)
    lsgc("label", folder, "-o", folder / "filled.csv")
    lsgc("label", folder / "filled.csv", "--refill", "-o", "again.csv")
    again = pd.read_csv("again.csv", index_col="path")
    assert set(again["label"][["a.avif", "b.ppm", "c.jp2", "'=p.png"]]) == {"across"}
