import numpy as np
import pytest
from samples import las_text, position_header

import velostudio as vs
from velostudio.formats.wells import write_well

MD = np.arange(100, 130, 0.25)
VP = 2000 + 10 * MD
HEADER = position_header("15/9-F-1", 1000, 2000, kb=25)


def read(tmp_path, text, name="well.las", encoding="utf-8", **options):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return vs.read_well(tmp_path / name, **options)


def with_table(tmp_path, option, text, header=HEADER):
    (tmp_path / "table.txt").write_text(text)
    return read(tmp_path, las_text(MD, {"VP.M/S": VP}, header=header), **{option: tmp_path / "table.txt"})


CLEAN = las_text(MD, {"DT.US/F": 304_800 / VP}, header=HEADER)
SAME_LOG = {
    "clean": CLEAN,
    "per metre": las_text(MD, {"DTCO.us/m": 1e6 / VP}, header=HEADER),
    "micro sign": las_text(MD, {"AC.µs/ft": 304_800 / VP}, header=HEADER),
    "spelt out": las_text(MD, {"DT4P.USEC/FT": 304_800 / VP}, header=HEADER),
    "velocity": las_text(MD, {"VP.KM/S": VP / 1000}, header=HEADER),
    "feet": las_text(MD / 0.3048, {"DT.US/F": 304_800 / VP}, "FT", HEADER),
    "tenths of an inch": las_text(MD / 0.00254, {"DT.US/F": 304_800 / VP}, ".1IN", HEADER).replace("DEPT..", "DEPT .."),
    "upward": las_text(MD[::-1], {"DT.US/F": 304_800 / VP[::-1]}, header=HEADER),
    "wrapped": las_text(MD, {"GR.API": MD, "DT.US/F": 304_800 / VP}, header=HEADER, wrap=True),
    "empty twin": las_text(MD, {"DT.US/M": MD * 0 - 999.25, "DT.US/F": 304_800 / VP}, header=HEADER),
    "lower case": CLEAN.lower().replace("15/9-f", "15/9-F"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Exported logs\n\n" + CLEAN,
}


@pytest.mark.parametrize("variation", SAME_LOG)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_las_variations_read_alike(tmp_path, variation, encoding):
    well = read(tmp_path, SAME_LOG[variation], encoding=encoding)
    np.testing.assert_allclose([well.md, well.vp], [MD, VP], rtol=1e-6)
    assert (well.name, well.head, well.kb) == ("15/9-F-1", (1000, 2000), 25)


TABLE = "MD [m],DT [us/ft]\n" + "".join(f"{md:.2f},{304_800 / vp:.5f}\n" for md, vp in zip(MD, VP, strict=True))
SAME_TABLE = {
    "clean": TABLE,
    "tabs": TABLE.replace(",", "\t"),
    "spaces": TABLE.replace(",", "   "),
    "semicolons and decimal commas": TABLE.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": TABLE.replace(",", " ").replace(".", ","),
    "quoted decimal commas": '"'
    + TABLE.replace(",", '"|"').replace(".", ",").replace("|", ",").replace("\n", '"\n"')[:-1],
    "title and empty rows": "Well 7, run 2 of 2019,\n,\n\n" + TABLE.replace("\n110", "\n,\n110") + "\n,\n",
    "upper case and CRLF": TABLE.upper().replace("\n", "\r\n"),
    "units row": TABLE.replace("MD [m],DT [us/ft]", "Depth,Sonic\nm,us/ft"),
}


@pytest.mark.parametrize("variation", SAME_TABLE)
def test_csv_variations_read_alike(tmp_path, variation):
    well = read(tmp_path, SAME_TABLE[variation], "well.csv")
    np.testing.assert_allclose([well.md, well.vp], [MD, VP], rtol=1e-6)


def test_undeclared_nulls_and_spikes_become_gaps(tmp_path):
    sonic = 304_800 / VP
    sonic[[10, 20, 30, 60, 61]] = -9999, -999, 0, 45, 45
    vp = read(tmp_path, las_text(MD, {"DT.US/F": sonic})).vp
    assert np.flatnonzero(np.isnan(vp)).tolist() == [10, 20, 30, 60, 61]


def test_a_coarse_log_keeps_a_bed_one_sample_thick(tmp_path):
    vp = np.where(np.arange(20) == 9, 4500.0, 2000)
    np.testing.assert_allclose(read(tmp_path, las_text(np.arange(20) * 20, {"VP.M/S": vp})).vp, vp)


def test_shear_and_density_are_found_and_shear_is_not_taken_for_sonic(tmp_path):
    well = read(tmp_path, las_text(MD, {"DTS.US/M": 2e6 / VP, "DT.US/M": 1e6 / VP, "RHOB.G/CC": MD * 0 + 2.3}))
    np.testing.assert_allclose([well.vp, well.vs, well.rho], [VP, VP / 2, MD * 0 + 2300], rtol=1e-6)


def test_a_missing_kelly_bushing_is_not_zero_and_can_be_typed_in_feet(tmp_path):
    text = las_text(MD, {"VP.M/S": VP}, header="WELL. 0012 :\nEKB.M -999.25 :")
    assert (read(tmp_path, text).kb, read(tmp_path, text).name) == (None, "0012")
    assert read(tmp_path, text, kb="100ft").kb == pytest.approx(30.48)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (las_text(MD, {"GR.API": MD}), "no sonic"),
        (las_text(MD, {"DT.": MD}), "unit of DT is missing"),
        (las_text(MD, {"DT.US/F": MD}, depth_unit=""), "depth unit"),
        (SAME_LOG["wrapped"].rsplit("\n", 2)[0], "wrapped|sections"),
        ("hello", "not a LAS"),
    ],
)
def test_bad_logs_name_their_cause(tmp_path, text, cause):
    with pytest.raises(vs.InputError, match=f"well.las: .*({cause})"):
        read(tmp_path, text)


def test_a_comma_that_may_group_thousands_is_not_guessed_at(tmp_path):
    with pytest.raises(vs.InputError, match="decimals or thousands"):
        read(tmp_path, "MD [m];VP [m/s]\n100;2,500\n110;2,600\n", "well.csv")


@pytest.mark.parametrize(
    "text",
    ["MD,Inc,Azi\n0,0,90\n1000,90,90\n", "0 0 90\n1000 90 90\n", "Survey\nMD (ft);INCL;AZIM\n0;0;90\n3280,84;90;90\n"],
)
def test_deviation_surveys(tmp_path, text):
    path = with_table(tmp_path, "deviation", text).trajectory
    np.testing.assert_allclose(path.at(np.array(1000.0)), [636.62, 0, 636.62], atol=0.01)


def test_a_track_gives_the_wellhead_and_kelly_bushing(tmp_path):
    well = with_table(tmp_path, "deviation", "500 600  -30   0\n500\t600\t970\t1000\n", header="")
    assert (well.head, well.kb) == ((500, 600), 30)


@pytest.mark.parametrize(
    "text",
    ["25 0\n1025 0.8\n", "25 0\n1025 0.4\n", "MD,TWT [ms]\n25,0\n1025,800\n", "TVDSS OWT\n0 0\n-1000 400\n"],
)
def test_checkshots_in_either_time_and_unit(tmp_path, text):
    np.testing.assert_allclose(with_table(tmp_path, "checkshot", text).checkshot_intervals(), [(25, 1025, 1 / 2500)])


@pytest.mark.parametrize(
    "text",
    [
        "110.5\tTop Utsira\n120\tTop Ty\n",
        "Top Utsira 110.5\nTop Ty 120\n",
        "WELL,PICKS,DEPTH\nNO 15/9-F-1,Top Utsira,110.5\nNO 15/9-F-1 B,Top Utsira,7\nNO 15/9-F-1,Top Ty,120\n",
    ],
)
def test_tops(tmp_path, text):
    assert with_table(tmp_path, "tops", text).tops == {"Top Utsira": 110.5, "Top Ty": 120}


@pytest.mark.parametrize("name", ["out.las", "out.csv"])
def test_a_written_well_reads_back(tmp_path, name):
    write_well(read(tmp_path, CLEAN), tmp_path / name)
    again = vs.read_well(tmp_path / name)
    np.testing.assert_allclose([again.md, again.vp], [MD, VP], rtol=1e-6)
    assert name.endswith("csv") or (again.head, again.kb) == ((1000, 2000), 25)
