from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from geonets.applications.spectra import compute_record_spectra
from geonets.data.records import PlainFileSettings, load_horizontal_motions, read_motions
from geonets.engineering.intensity import (
    compute_arias_intensity,
    compute_peak_ground_velocity,
    compute_significant_duration,
)
from geonets.errors import InputError
from geonets.simulation import response_spectrum

GAL = 980.665
WAVE = (0.25 * np.sin(np.arange(40) * 0.7)).round(4)


def format_lines(values, number_format, values_per_line):
    rows = batched(values, values_per_line, strict=False)
    return "".join("".join(number_format % value for value in row) + "\n" for row in rows)


def format_csmip_channel(channel, name, block_header):
    block = f"   40 {block_header}\n" + format_lines(WAVE * GAL, "%10.5f", 8)
    return f"Corrected accelerogram  Chan  {channel}: {name}\n{block}   40 points of veloc data\n/& End of data for channel\n"


PEER = "PEER STRONG MOTION DATABASE RECORD\nQUAKE 01/02/03, STATION, %s\nACCELERATION TIME HISTORY IN UNITS OF G\n"
ASA = (
    "ARCHIVO ESTANDAR DE ACELERACION:\nORIENTACION C1-C6 (rumbo;orientacion) : /N90E/+V\nORIENTACION C7-C12 (rumbo) :\n"
    "INTERVALO DE MUESTREO, C1-C6 (s) : /0.02/0.02\nNUM. TOTAL DE MUESTRAS, C1-C6 : /40/38\n"
    "UNIDADES DE LOS DATOS : Gal (cm/s/s)\nFORMATO DATOS (FORTRAN,10 campos/dato) : 2F10.5\nDATOS DE ACELERACION:\n"
    "---------+\n CANAL-1 CANAL-2\n N90E V\n---------+\n"
)
KNET = "Origin Time 2020\nLat. 40\nSampling Freq(Hz) 50Hz\nDuration Time(s) 0.8\nDir. %s\nScale Factor 980.665(gal)/10000\nMemo.\n"
# Synthetic files that contain WAVE with dt = 0.02 s, and the expected `vertical` flag of each component.
FILES = {
    "peer keyed": (PEER % "090" + "NPTS=  40, DT= .0200 SEC\n" + format_lines(WAVE, "%15.7E", 5), [False]),
    "peer without separators": (PEER % "UP (CDMG)" + "  40  0.0200  NPTS, DT\n" + format_lines([*WAVE, 0, 0], "% .6E", 8), [True]),
    "esm": ("EVENT_ID: x\nSAMPLING_INTERVAL_S: 0.02\nNDATA: 40\nSTREAM: HNZ\nUNITS: m/s^2\nUSER5:\n" + format_lines(WAVE * 9.80665, "%.6f", 1), [True]),
    "csmip": ("".join(format_csmip_channel(n, name, "points of accel data equally spaced at 0.020 sec, in cm/sec2. (8f10.5)") for n, name in enumerate(["Up", "360 Deg"])), [True, False]),
    "asa": (ASA + format_lines(np.repeat(WAVE, 2)[:76] * GAL, "%10.5f", 2) + format_lines(WAVE[38:] * GAL, "%10.5f", 1), [False, True]),
    "named columns": ("A title\ntime (s),NS (g),UD (g)\n" + "".join(f"{n * 0.02:.2f},{x},{x}\n" for n, x in enumerate(WAVE)), [False, True]),
    "decimal commas": ("t [s];acc [cm/s2]\n\n" + "".join(f"{n * 0.02:.2f};{x * GAL:.4f}\n" for n, x in enumerate(WAVE)).replace(".", ","), [False]),
    "units row, time last": ("UD,NS,time\ng,g,s\n" + "".join(f"{x},{x},{n * 0.02:.2f}\n" for n, x in enumerate(WAVE)), [True, False]),
    "one column": ("# dt = 0.02\n# units: g\n" + format_lines(WAVE, "%.4f", 1), [False]),
}  # fmt: skip


def read_from_text(text, **metadata):
    Path("record.txt").write_text(text, encoding="utf-8")
    return read_motions("record.txt", PlainFileSettings(**metadata))


@pytest.mark.parametrize("name", FILES)
def test_read_motions_returns_same_samples_for_every_format(name):
    text, expected_vertical = FILES[name]
    motions = read_from_text(text.replace("\n", "\r\n"))
    assert [motion.vertical for motion in motions] == expected_vertical
    for motion in motions:
        assert motion.dt == 0.02 and len(motion.acceleration_g) >= 38
        assert motion.acceleration_g == approx(WAVE[: len(motion.acceleration_g)], abs=1e-6)


@pytest.mark.parametrize(("direction", "vertical"), [("N-S", False), ("U-D", True), ("6", True)])
def test_read_knet_subtracts_mean_and_detects_vertical(direction, vertical):
    (motion,) = read_from_text(KNET % direction + format_lines(WAVE * 1e4 + 500, "%9.0f", 8))
    assert motion.acceleration_g == approx(WAVE - WAVE.mean()) and motion.vertical == vertical


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILES["peer keyed"][0][:-200], "line 10: .*(truncated|not a number)"),
        (FILES["peer keyed"][0][:-2], "truncated inside a number"),
        (FILES["peer keyed"][0].replace("1.6110000E-01", "1.61x0000E-01"), "line 5: .* is not a number"),
        (FILES["peer keyed"][0].replace("UNITS OF G", "UNITS OF CM/SEC"), "not a unit of acceleration"),
        (FILES["named columns"][0].replace("0.10,", "0.11,"), "line 8: the time step"),
        (FILES["named columns"][0].replace("0.00,", "NaN,"), "line 3: .* is not a number"),
        (FILES["csmip"][0][:-80], "truncated"),
        (format_lines(WAVE, "%.4f", 1), "Set dt= .* and units="),
        (format_lines(WAVE, " %.4f", 5), "no time column"),
    ],
)
def test_read_motions_invalid_file_raises_with_location_and_cause(text, message):
    with pytest.raises(InputError, match=f"record.txt.*{message}"):
        read_from_text(text)


def test_horizontal_motions_wrong_units_or_unknown_vertical_raises():
    with pytest.raises(InputError, match="Check the units"):
        read_from_text(format_lines(WAVE * GAL, "%.4f", 1), dt=0.02, units="g")
    read_from_text("".join(f"{n * 0.02:.2f} {x} {x} {x}\n" for n, x in enumerate(WAVE)), units="g")
    with pytest.raises(InputError, match="which column is vertical"):
        load_horizontal_motions("record.txt", PlainFileSettings(units="g"))
    assert len(load_horizontal_motions("record.txt", PlainFileSettings(units="g", components=["NS", "EW", "V"]))) == 2


def format_three_components(header):
    return header + "\n" + "".join(f"{n * 0.02:.2f},{x},{-x},{x / 2}\n" for n, x in enumerate(WAVE))


@pytest.mark.parametrize(
    ("names", "vertical"),
    [
        ("ax,ay,az", [False, False, True]),
        ("L,T,V", [False, False, True]),
        ("acc_Z,acc_N,acc_E", [True, False, False]),
        ("HNE,HNZ,HNN", [False, True, False]),
        ("0,45,90", [False, False, False]),
        ("ch1,ch2,ch3", [None, None, None]),
    ],
)
def test_read_columns_infers_vertical_from_names_or_returns_none(names, vertical):
    assert [motion.vertical for motion in read_from_text(format_three_components(f"t,{names}"), units="g")] == vertical


def test_read_columns_ambiguous_names_are_replaced_by_components():
    motions = read_from_text(format_three_components("t,ch1 (g),ch2 (g),ch3 (g)"), components=["V", "NS", "EW"])
    assert [motion.vertical for motion in motions] == [True, False, False]


@pytest.mark.parametrize(
    ("stem", "vertical"),
    {"Loma_NS_v2": False, "La_Paz": False, "Kobe_v2": False, "a_UP": True, "Kobe_UD_v2": True, "a-Z": True}.items(),
)
def test_read_columns_unnamed_column_takes_direction_from_file_name(stem, vertical):
    Path(f"{stem}.txt").write_text("dt = 0.02\nunits: g\n" + format_lines(WAVE, "%.4f", 1))
    (motion,) = read_motions(f"{stem}.txt")
    assert (motion.component, motion.vertical) == ("", vertical)


def test_motions_command_on_directory_skips_and_lists_non_acceleration_files(run_cli, run_cli_expecting_error):
    Path("esm").mkdir()
    for data_type, unit in {
        "ACCELERATION": "m/s^2",
        "VELOCITY": "cm/s",
        "ACCELERATION RESPONSE SPECTRUM": "m/s^2",
    }.items():
        text = FILES["esm"][0].replace("UNITS: m/s^2", f"UNITS: {unit}\nDATA_TYPE: {data_type}")
        Path(f"esm/x.{data_type[-8:]}.MP.ASC").write_text(text)
    Path("esm/y.V2").write_text(FILES["csmip"][0])
    Path("esm/y.v1").write_text("UNCORRECTED ACCELEROGRAM DATA\n")
    assert "Files not used: x.SPECTRUM.MP.ASC, x.VELOCITY.MP.ASC, y.v1." in run_cli("motions", "input=esm")
    assert len(read_motions("esm")) == 3
    Path("esm/y.V2").unlink()
    assert "y.v1 is in the Volume 1" in run_cli_expecting_error("motions", "input=esm")


def test_read_motions_unsupported_format_raises_with_format_name(data_directory):
    names = ["SMC", "CWB", "GeoNet", "COSMOS", "miniSEED", "Volume 1"]
    for path, name in zip(sorted((data_directory / "formats_other").iterdir(), key=str), names, strict=True):
        with pytest.raises(InputError, match=f"in the {name}.* not supported. geonets reads PEER"):
            read_motions(path, PlainFileSettings(0.02, "gal", ["NS", "EW", "V"]))


def test_peak_ground_velocity_ignores_constant_offset():
    wave = 0.2 * np.cos(2 * np.pi * np.arange(2000) * 0.01)
    assert compute_peak_ground_velocity(wave + 0.01, 0.01) == approx(0.2 * GAL / (2 * np.pi), rel=0.001)


@pytest.mark.parametrize("steps_per_period", [2.2, 3, 4, 7, 15])
def test_response_spectrum_of_coarsely_sampled_sine_equals_resonant_amplitude(steps_per_period):
    time = np.arange(4000) * 0.01
    wave = 0.1 * np.sin(2 * np.pi * time / (0.01 * steps_per_period) + 0.4) * np.sin(np.pi * time / 40) ** 2
    assert response_spectrum(wave, 0.01, 0.01 * steps_per_period) == approx(0.1 / (2 * 0.05), rel=0.02)


def test_horizontal_motions_fema_p695_sets_have_published_counts(import_peer):
    import_peer("fema_p695")
    record_sets = [
        load_horizontal_motions(f"fema_p695_{name}") for name in ("farfield", "nearfield_pulse", "nearfield_no_pulse")
    ]
    assert list(map(len, record_sets)) == [44, 28, 28]
    assert [sum(motion.earthquake == "1994 Northridge" for motion in motions) for motions in record_sets] == [4, 4, 4]


@pytest.mark.parametrize(
    "text",
    [*(text for text, _ in FILES.values()), KNET % "N-S" + format_lines(WAVE * 1e4, "%9.0f", 8)],
    ids=[*FILES, "knet"],
)
def test_read_motions_corrupt_file_returns_finite_samples_or_raises_input_error(text):
    rng = np.random.default_rng(len(text))
    for _ in range(300):
        start = rng.integers(len(text))
        inserted = "".join(rng.choice(list('09.,;:-eE/ \n"x\t='), rng.integers(4)))
        stop = start + rng.choice([0, 1, 5, 60, 9999])
        try:
            motions = read_from_text(text[:start] + inserted + text[stop:], dt=0.02, units="g")
        except InputError:
            continue
        assert all(np.isfinite(motion.acceleration_g).all() and motion.dt > 0 for motion in motions)


@pytest.mark.parametrize(
    ("name", "dt", "sample_count", "peaks_gal"),
    [
        ("RSN763_LOMAP_GIL067.AT2", 0.005, 7999, [0.3585328 * GAL]),
        ("NIS090.AT2", 0.01, 4096, [0.502749 * GAL]),
        ("PZPU1709.191", 0.005, 48600, [53.3781, 119.9722, 92.5023]),
        ("HL.DLFA..HNE.D.20190728.160908.C.ACC.ASC", 0.005, 13876, [0.227973]),
        ("AOM0051801241951.EW", 0.01, 9500, [29.070]),
        ("ce36456p_CE36456.V2", 0.02, 3251, [267.957, 94.805, 256.231]),
        ("elCentro.csv", 0.02, 1560, [0.31882 * GAL]),
        ("elcentro_NS_full.dat", 0.02, 2688, [0.348737 * GAL]),
    ],
)
def test_read_motions_published_files_match_time_step_count_and_peaks(
    data_directory, name, dt, sample_count, peaks_gal
):
    motions = read_motions(data_directory / "formats" / name, PlainFileSettings(0.02, "g"))
    assert (motions[0].dt, len(motions[0].acceleration_g)) == (dt, sample_count)
    assert [abs(motion.acceleration_g).max() * GAL for motion in motions] == approx(peaks_gal, rel=1e-5)


def test_intensity_measures_of_sct_1985_match_published_values_and_eqsig(data_directory, import_peer):
    east_west = read_motions(data_directory / "formats" / "sct190985.txt", PlainFileSettings(units="g"))[1]
    record, periods = (east_west.acceleration_g, east_west.dt), np.arange(0.4, 4, 0.02)
    spectrum = response_spectrum(*record, periods) * GAL
    assert (compute_peak_ground_velocity(*record), spectrum.max(), periods[spectrum.argmax()]) == approx(
        (60, 970, 2), rel=0.025
    )
    eqsig = import_peer("eqsig")
    signal = eqsig.AccSignal(record[0] * GAL / 100, record[1])
    assert spectrum == approx(
        100 * eqsig.sdof.pseudo_response_spectra(signal.values, 0.02, periods, 0.05)[2], rel=0.002
    )
    assert compute_arias_intensity(*record) == approx(eqsig.im.calc_arias_intensity(signal)[-1], rel=0.001)
    assert compute_significant_duration(*record) == approx(eqsig.im.calc_sig_dur(signal), abs=0.05)


def format_peer_record(component):
    return FILES["peer keyed"][0].replace("STATION, 090", f"STATION, {component}")


@pytest.mark.parametrize(
    ("component", "stem", "vertical"),
    [
        ("ZUP", "record", True),
        ("UP (CDMG, STATION 942)", "record", True),
        ("", "RSN1_QUAKE_STA-UP", True),
        ("", "RSN1_QUAKE.A_A-STADWN", True),
        ("", "STAUP", True),
        ("", "RSN1_QUAKE_STA-V1", True),
        ("ARRAY 12", "RSN1_QUAKE_E12-UP", True),
        ("", "RSN1_QUAKE_SUP045", False),
        ("090", "BACKUP", False),
        ("XTE", "RSN1_QUAKE_STAXTE", False),
    ],
)
def test_read_peer_takes_direction_from_header_then_file_name(component, stem, vertical):
    Path(f"{stem}.AT2").write_text(format_peer_record(component))
    assert read_motions(f"{stem}.AT2")[0].vertical == vertical


@pytest.mark.parametrize(
    ("name", "text", "borehole"),
    [
        ("RSN1_QUAKE_ABCH10NS1.AT2", format_peer_record(""), True),
        ("RSN1_QUAKE_ABCH10NS2.AT2", format_peer_record("NS2"), False),
        ("ABCH102001011200.EW1.txt", FILES["one column"][0], True),
        ("record_EW1.txt", FILES["one column"][0], False),
    ],
)
def test_read_motions_converted_channel_is_borehole_only_with_kik_net_station_code(name, text, borehole):
    Path(name).write_text(text)
    assert read_motions(name)[0].borehole == borehole


def test_kik_net_borehole_channels_are_skipped_and_listed(run_cli, capsys):
    Path("kik").mkdir()
    for code in range(1, 7):
        Path(f"kik/{code}").write_text(KNET % code + format_lines(WAVE * 1e4, "%9.0f", 8))
    expected_message = "Borehole channels, skipped in analyses: 1 NS1, 2 EW1, 3 UD1."
    assert [motion.component for motion in load_horizontal_motions("kik")] == ["NS2", "EW2"]
    assert capsys.readouterr().out == f"{expected_message}\nVertical components, skipped in analyses: 6 UD2.\n"
    assert list(compute_record_spectra(read_motions("kik"))) == ["4 NS2", "5 EW2"]
    assert expected_message in capsys.readouterr().out
    assert expected_message in run_cli("motions", "input=kik")
    assert pd.read_csv("motions.csv").borehole.tolist() == [True] * 3 + [False] * 3
    with pytest.raises(InputError, match="only borehole or vertical channels"):
        load_horizontal_motions("kik/1")
