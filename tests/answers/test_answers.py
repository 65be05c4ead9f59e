import re
from ast import literal_eval
from itertools import accumulate
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from numlens.answers.endings import sentence_ended
from numlens.answers.mentions import Wanted
from numlens.answers.numerals import WORDS
from numlens.answers.reading import read_answer
from numlens.answers.tables import decoding_summary, parse_outputs, with_outputs
from numlens.config import AnswerFormat
from numlens.data import parse_answer
from numlens.data.prompts import format_number

CASES = {
    "year": [
        ("1920\n\nQ: Who", 1920),
        ("1920 Q: In what year was Henry 8 born? A: 1491", 1920),
        ("\n1920", 1920),
        ("356 BC", -356),
        ("c. 470 B.C.E.", -470),
        ("BC 356", -356),
        ("-610", -610),
        ("AD 14", 14),
        ("20 July 356 BC", -356),
        ("March 15, 44 BC", -44),
        ("March 11, 1952.", 1952),
        ("11th of March 1952", 1952),
        ("1952-03-11", 1952),
        ("11/03/1952", 1952),
        ("1920-1985", None),
        ("1920.0", 1920),
        ("Louis 14 was born in **1638**", 1638),
        ("in the 19th century", None),
        ("the 1920s", None),
        ("2,000 years ago", None),
    ],
    "km²": [
        ("10,000 square kilometers.", 10_000),
        ("1,000 sq mi", 2589.988),
        ("1000 sq. ft.", 9.290304e-5),
        ("12.5 square centimeters.", 1.25e-9),
        ("131 km2 (51 sq mi)", 131),
        ("1 000 km²", 1000),
        ("2.5 million km^2", 2.5e6),
        ("250 hectares", 2.5),
        ("640 acres", 2.59),
        ("1.2 x 10^6 m²", 1.2),
        ("1.2 × 10⁶ m²", 1.2),
        ("100 km2 (1 km2 = 0.386 sq mi)", None),
        ("1.2 M sq km", 1.2e6),
        ("1,000 (sq mi)", 2589.988),
        ("1850 (714 sq mi)", 1850),
        ("1,5", 1.5),
        ("100 km", None),
        ("1/2 * 100 = 50", 50),
        ("1/2 of it", None),
        ("1,000,00", None),
    ],
    "count": [
        ("about 1.9 million", 1.9e6),
        ("1.9M", 1.9e6),
        ("1-2 million people", None),
        ("half a million", 5e5),
        ("3 hundred thousand", 3e5),
        ("1.234.567", 1_234_567),
        ("In 2010, it was 50,000.", 50_000),
        ("50,000 (2010 census)", 50_000),
        ("The 3rd largest, with 12k residents", 12_000),
        ("The 2020 population was 5,000", 5000),
        ("(2011) 5,000", 5000),
        ("According to the 2010 U.S. Census, 5,000", 5000),
        ("As of July 1, 2019, 5,000", 5000),
        ("2000 people, up 5%", 2000),
        ("2000 (2011 census)", 2000),
        ("1.5B", 1.5e9),
        ("a quarter of a million", 250_000),
        ("twenty five thousand", 25_000),
        ("two hundred fifty thousand", 250_000),
        ("0", 0),
        ("No one knows", None),
    ],
    "m": [
        ("-28 m", -28),
        ("−28 metres", -28),
        ("28 meters below sea level", -28),
        ("1,000 feet above sea level", 304.8),
        ("5 feet 10 inches", 1.778),
        ("2.5 km", 2500),
        ("500 in the north", 500),
    ],
    "degree": [
        ("33.9° S", -33.9),
        ("74 degrees west", -74),
        ("33°52′30″S", -33.875),
        ("40.7 N, 74 W", None),
        ("S 33.9", -33.9),
        ("33.9° (S)", -33.9),
        ("33°30’S", -33.5),
        ("74 deg W", -74),
        ("-12.5", -12.5),
        ("12.5 so they say", 12.5),
    ],
    "kg": [("2 tonnes", 2000), ("10 lb", 4.535924), ("7 or so", 7), ("500 g", 0.5), ("5k", 5000)],
    "K": [("1811 K", 1811), ("100 °C", 373.15)],
    "MW": [("500 kW", 0.5), ("2 thousand kW", 2)],
    "m/s": [("340 m/s", 340), ("36 km/h", 10)],
}


for line in Path(__file__).with_name("hard_answers.txt").read_text(encoding="utf-8").splitlines():
    if not line.startswith("#"):
        unit, text, value = line.split(" | ")
        CASES.setdefault(unit, []).append((text.replace("\\n", "\n"), literal_eval(value)))


@pytest.mark.parametrize(
    ("unit", "text", "value"), [(u, *case) for u in CASES for case in CASES[u]]
)
def test_an_answer_is_read_in_the_attributes_unit(unit, text, value):
    assert parse_answer(text, unit=unit) == (
        value if value is None else pytest.approx(value, rel=1e-4)
    )


@pytest.mark.parametrize("unit", CASES)
@pytest.mark.parametrize("text", ["I don't know", "", "unknown\n5"])
def test_no_number_is_none_and_never_zero(unit, text):
    assert parse_answer(text, unit=unit) is None


def test_digits_that_ran_into_the_token_limit_are_no_number():
    cut = {
        "km²": "100000000000",
        "count": "1 234 56",
        "year": "on 14/03/18",
        "degree": "33°52'10.1\"",
    }
    for unit, text in cut.items():
        assert parse_answer(text, unit, finished=False) is None
    assert parse_answer("130.000000", "km²", finished=False) == 130
    assert parse_answer("10,000,000 square kilometers", "km²", finished=False) == 1e7
    assert parse_answer("1. The area of Peru is 1", "km²", finished=False) is None


@pytest.mark.parametrize("angle", ["12.5", "12.5°", "12.5 º", "12°30'", "12° 30′ 00″"])
@pytest.mark.parametrize("side, value", [("S", -12.5), ("West", -12.5), ("N", 12.5), ("E", 12.5)])
def test_a_hemisphere_gives_the_sign_however_it_is_spaced(angle, side, value):
    for text in (f"{angle}{side}", f"{angle} {side}", f"{angle} ({side})"):
        assert parse_answer(text, "degree") == value, text
    for doubtful in (f"{angle}, {side}", f"{angle} {side.lower()}"):
        assert parse_answer(doubtful, "degree") in (value, None), doubtful


@pytest.mark.parametrize(
    "reply",
    ["33.9°N or S", "33.9°N/S", "74° E (or W)", "S: 33.9", "N 40.7° W 74.0°", "37.5° South Korea"],
)
def test_an_angle_whose_hemisphere_is_in_doubt_is_not_read(reply):
    for axis in ("latitude", "longitude"):
        assert parse_answer(reply, "degree", axis=axis) is None


@pytest.mark.parametrize("reply", ["33.9degS", "33.9 deg. S", "33.9° South Latitude", "33.9° S"])
@pytest.mark.parametrize("unit", ["degree", "degrees", "Deg", "°", "decimal degrees", None])
def test_a_coordinate_keeps_its_sign_however_its_unit_is_spelled(reply, unit):
    assert parse_answer(reply, unit, axis="latitude") == -33.9


def test_a_southern_angle_is_not_read_as_a_northern_one_in_another_unit():
    assert parse_answer("30° S", "arcminute") is None
    assert parse_answer("30°", "arcminute") == 1800


def test_a_pair_of_coordinates_gives_the_one_that_was_asked_for():
    assert parse_answer("40.7° N, 74.0° W", "degree", axis="longitude") == -74
    assert parse_answer("33.87°S 151.21°E", "degree", axis="latitude") == -33.87
    assert parse_answer("40.7128, -74.006", "degree", axis="longitude") == -74.006


@pytest.mark.parametrize("tokens", [r".", r" ?-?\d+|.", r" -|."])
@pytest.mark.parametrize(
    ("reply", "wanted", "value"),
    [
        ("1, 2, 3, 4", Wanted("km²"), None),
        ("1, 1, 2, 3", Wanted("km²"), None),
        ("1,  1.23", Wanted("km²"), None),
        ("1000 feet, 305 m", Wanted("m"), 305),
        ("1; 2; 3", Wanted("count"), None),
        ("141, 300", Wanted("count"), None),
        ("1, -2, -3", Wanted(), None),
        ("2020: 8,336,817", Wanted("count"), None),
        ("8,336,817, 2020 census", Wanted("count"), 8_336_817),
        ("1 million, 200 thousand", Wanted("count"), 1_200_000),
        ("2 and a half million", Wanted("count"), 2_500_000),
        ("1.2 (million)", Wanted("count"), 1_200_000),
        ("1000 (feet)", Wanted("m"), 304.8),
        ("1000 (in feet)", Wanted("m"), 304.8),
        ("5 feet, 10 inches", Wanted("m"), 1.778),
        ("356 (BC)", Wanted("year"), -356),
        ("1st July, 1809", Wanted("year"), 1809),
        ("1879 and died in 1955", Wanted("year"), 1879),
        ("40.7128, -74.006", Wanted("degree", "longitude"), -74.006),
        ("40.7°, -74.0°", Wanted("degree", "longitude"), -74),
        ("33.9° (South)", Wanted("degree", "latitude"), -33.9),
        ("33°, 30' S", Wanted("degree", "latitude"), -33.5),
        ("33 degrees 30 minutes 36 seconds south", Wanted("degree", "latitude"), -33.51),
        ("37.6 (S. Korea)", Wanted("degree", "latitude"), None),
    ],
)
def test_a_forced_reply_is_not_stopped_before_its_meaning_is_whole(reply, wanted, value, tokens):
    so_far = accumulate(re.findall(tokens, f"{reply}. It is next"))
    stopped = next(filter(sentence_ended, so_far), f"{reply}.")

    assert "next" not in stopped and stopped.startswith(reply)
    assert read_answer(stopped, wanted, forced=True).value == (value and pytest.approx(value))


def test_a_number_cut_off_by_the_token_limit_or_inside_a_name_is_not_the_answer():
    answers = pd.DataFrame(
        {
            "answer": ["1200 square", "120 people and", "District 9 has 40."],
            "finished": [False, False, True],
        }
    ).assign(attribute="a", name="District 9")
    assert parse_outputs(answers, {"a": AnswerFormat("count")}).fillna(-1).tolist() == [-1, 120, 40]


@given(st.floats(-1e12, 1e12), st.sampled_from(["km²", "m", "count", "degree", None]))
def test_an_example_copied_as_the_answer_parses_to_its_value(value, unit):
    assert parse_answer(format_number(value) + "\n", unit) == float(format_number(value))


@given(st.text("0123456789,.-e°'/ kmbc²^x"), st.sampled_from(list(CASES)))
def test_any_text_gives_a_finite_number_or_none(text, unit):
    value = parse_answer(text, unit)
    assert value is None or abs(value) < float("inf")


def in_words(n):
    for name, size in (("million", 10**6), ("thousand", 1000), ("hundred", 100)):
        if n >= size:
            return f"{in_words(n // size)} {name}" + (f" {in_words(n % size)}" if n % size else "")
    names = {value: word for word, value in WORDS.items() if word.isascii()}
    return names[n] if n in names else f"{names[n - n % 10]}-{names[n % 10]}"


def in_myriads(n):
    parts = zip((n // 10**8, n // 10**4 % 10**4, n % 10**4), ("億", "万", ""), strict=True)
    return "".join(f"{part}{scale}" for part, scale in parts if part)


COUNTS = st.integers(1000, 99_999_999).map(lambda n: 10 * n)
SPELLINGS = st.sampled_from(
    [
        str,
        "{:,}".format,
        "{:.9e}".format,
        lambda n: f"{n:,}".replace(",", " "),
        lambda n: f"{n:,}".replace(",", "{,}"),
        lambda n: f"{n / 1e6:.6f} million",
        lambda n: f"{n / 1e5:.5f} lakh",
        lambda n: f"{n / 1e3:.2f}k",
        in_words,
        in_myriads,
    ]
)
WRAPPINGS = [
    "%s",
    "\n%s\n7",
    "**%s**",
    "$%s$",
    "\\boxed{%s}",
    "<think>7</think>%s",
    "About %s people.",
]


@settings(max_examples=300)
@given(COUNTS, SPELLINGS, st.sampled_from([*WRAPPINGS, "In 2010 it was %s (2010 census)."]))
def test_a_count_is_read_however_it_is_spelled_and_wrapped(count, spell, wrapping):
    assert parse_answer(wrapping % spell(count), "count") == pytest.approx(count)


@settings(max_examples=300)
@given(
    COUNTS, COUNTS, SPELLINGS, SPELLINGS, st.sampled_from([" to ", " or ", "-", " – ", "; ", "/"])
)
def test_two_different_counts_are_never_read_as_one(a, b, spell_a, spell_b, link):
    assume(a != b and not (link == "-" and spell_a is in_words))  # "twenty-five" is one number
    assert parse_answer(spell_a(a) + link + spell_b(b), "count") is None


@given(st.integers(1, 9999), st.sampled_from(["square miles", "million square feet", "hectares"]))
def test_an_answer_cut_off_anywhere_is_right_or_nothing(number, unit):
    text = f"{number:,} {unit}."
    values = {parse_answer(text[:end], "km²", finished=False) for end in range(len(text) + 1)}
    assert values == {None, parse_answer(text, "km²")}


@pytest.mark.parametrize(
    ("unit", "text", "value"),
    [
        ("year", " 1879 in Ulm,", 1879),
        ("year", " 1879, in", 1879),
        ("year", " 1879 (", 1879),
        ("year", " 356 BC.", -356),
        ("year", " 1879-1955\n", None),
        ("year", " 1920s,", None),
        ("count", " 1.2 million people (", 1.2e6),
        ("count", " 1 to 2 million.", None),
        ("count", " 52xyz", 52),
        ("count", " 52ha", 52),
        ("km²", " 1,000 square miles.", 2589.988),
        ("km²", " 100 km.", None),
        ("degree", " 33°52' S,", -33.8667),
    ],
)
def test_after_numeric_decoding_only_what_belongs_to_the_number_counts(unit, text, value):
    assert read_answer(text, Wanted(unit), forced=True).value == (
        value and pytest.approx(value, rel=1e-4)
    )


def test_agreement_is_over_the_checked_prompts_whose_free_answer_holds_a_number():
    rows = [(" 5\n", " 5\n"), (" 6 xyz,", "About 7."), (" 8\n", "No idea."), (" 9\n", None)]
    answers = pd.DataFrame(rows, columns=["answer", "free_answer"])
    answers = answers.assign(
        attribute="a", name="X", finished=True, free_finished=True, mass=0.5, capped=False
    )

    parsed = with_outputs(answers, {"a": AnswerFormat("count")})

    assert parsed["output"].tolist() == [5, 6, 8, 9]
    assert decoding_summary(parsed, ["attribute"]).iloc[0].tolist() == ["a", 0.5, 0, 0.5, 2]
