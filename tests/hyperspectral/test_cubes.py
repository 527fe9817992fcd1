import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plantrc.errors import PlantrcError
from plantrc.hyperspectral.cubes import read_cube

COUNTS = np.arange(4 * 5 * 3, dtype=np.uint16).reshape(4, 5, 3) * 37


def test_the_real_cube_reads_as_its_source_says(shared_data, cli):
    header = shared_data / "hyperspectral" / "corn-kernel-hyperspectral.hdr"
    cube = read_cube(header)
    assert cube.counts.shape == (31, 43, 580)
    assert (cube.wavelengths_nm[0], cube.wavelengths_nm[-1]) == (366.551, 1048.421)
    assert (cube.counts.min(), cube.counts.max(), round(cube.counts.mean(), 4)) == (0, 2887, 601.5439)
    # A wrong interleave gives the same figures, but no smooth spectra.
    assert np.corrcoef(cube.counts[..., 300].ravel(), cube.counts[..., 301].ravel())[0, 1] > 0.99
    assert "little-endian" in cube.notices[0]
    Path("frames.csv").write_text(f"file,time\n{header.name},2022-04-22 10:00\n")
    cli("import", header.parent, "--mask", "0,0,43,31", "--frame-table", "frames.csv", "-o", "out.parquet")
    means = pd.read_parquet("out.parquet").filter(regex="^plant_.*nm$")
    assert (means.shape, round(means.values.mean(), 4)) == ((1, 580), 601.5439)


@pytest.mark.parametrize("interleave", ["bsq", "BIL", "bip"])
@pytest.mark.parametrize("dtype", ["<u2", ">u2", ">f4"])
def test_every_layout_gives_the_same_counts(tmp_path, write_envi, interleave, dtype):
    cube = read_cube(write_envi(tmp_path / "a", COUNTS, interleave, dtype, header_offset=7))
    assert np.array_equal(cube.counts, COUNTS)


def test_a_header_may_lack_the_byte_order_and_have_its_own_spelling(tmp_path, write_envi):
    fields = {"byte_order": None, "wavelength": "{0.55, 0.67, 0.8,}", "Integration_Time": "0.02 s"}
    cube = read_cube(write_envi(tmp_path / "a", COUNTS, **fields, date="2026-03-02", Time="10:00:03"))
    assert np.array_equal(cube.counts, COUNTS)
    assert (cube.wavelengths_nm, cube.exposure_ms, cube.time) == ((550, 670, 800), 20, "2026-03-02 10:00:03")


@pytest.mark.parametrize("layout", ["contig", "separate", "pages", "appended"])
def test_tiffs_of_every_layout(tmp_path, layout):
    path, planes = tmp_path / "cam_20260302_100003.TIF", COUNTS.transpose(2, 0, 1)
    fields = {"photometric": "minisblack", "metadata": {"wavelength": [550, 670, 800], "exposure_us": 500}}
    if layout == "appended":
        for plane in planes:
            tifffile.imwrite(path, plane, append=True, **fields)
    elif layout == "pages":
        tifffile.imwrite(path, planes, compression="zlib", **fields)
    else:
        tifffile.imwrite(path, COUNTS if layout == "contig" else planes, planarconfig=layout, **fields)
    cube = read_cube(path)
    assert np.array_equal(cube.counts, COUNTS)
    assert (cube.wavelengths_nm, cube.exposure_ms, cube.time[:19]) == (
        (550, 670, 800),
        0.5,
        "2026-03-02T10:00:03",
    )


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("2026-03-02T10-00-03Z", "2026-03-02T10:00:03.000000Z"),
        ("cam2_2026_03_02_10_00_03_250", "2026-03-02T10:00:03.250000"),
        ("20260302-1000", "2026-03-02T10:00:00.000000"),
        ("cube_1772445603", "1772445603"),
        ("frame_0001", None),
    ],
)
def test_times_in_names(tmp_path, write_envi, name, time):
    assert read_cube(write_envi(tmp_path / name, COUNTS)).time == time


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lines": 5}, "has 120 bytes, but its header describes 150"),
        ({"lines": 10**12}, "the limit is"),
        ({"bands": None}, "does not give its bands"),
        ({"data_type": 6}, "data type 6 .* is not supported"),
        ({"wavelength": "{1, 2}"}, "2 wavelengths for 3 bands"),
        ({"wavelength": "{1, 2"}, "not an ENVI header"),
        ({"exposure": "auto"}, "exposure is 'auto'"),
    ],
)
def test_a_bad_header_is_named(tmp_path, write_envi, fields, message):
    with pytest.raises(PlantrcError, match=message):
        read_cube(write_envi(tmp_path / "a", COUNTS, **fields))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.lists(st.tuples(st.integers(0, 300), st.binary(max_size=3)), max_size=3))
def test_damage_gives_a_cube_or_a_message(tmp_path, write_envi, is_tiff, edits):
    path = write_envi(tmp_path / "a", COUNTS, exposure=3, bit_depth=12)
    if is_tiff:
        tifffile.imwrite(path := tmp_path / "a.tif", COUNTS, metadata={"exposure": 3})
    content = bytearray(path.read_bytes())
    for place, replacement in edits:
        content[place % len(content) : place % len(content) + 1] = replacement
    path.write_bytes(content)
    with suppress(PlantrcError):
        assert read_cube(path).counts.ndim == 3


def test_without_the_extra_it_says_how_to_install_it(tmp_path, write_envi, monkeypatch):
    monkeypatch.setitem(sys.modules, "spectral", None)
    with pytest.raises(PlantrcError, match=r"pip install '\.\[hyperspectral\]'"):
        read_cube(write_envi(tmp_path / "a", COUNTS))
