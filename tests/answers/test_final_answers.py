"""A reply's final answer, among the other numbers that it holds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numlens.answers.endings import number_ended, reply_ended, sentence_ended
from numlens.answers.reading import read_answer
from numlens.data import parse_answer

WORKED = [
    "Mia starts with 12 pens.\nShe buys 30 more.\nThe answer is 42.",
    "### Step 1: Find the cost\n6 * 5 = 30\n### Step 2: Add the rest\nFinal answer: 42",
    "She packs 3 + 4 = 7 bags.\nThey weigh 7 * 6 = 42 kg.\nA: 42",
    "She packs 3 + 4 = 7 bags. They weigh 7 * 6 = 42 kg.",
    "1. Count the bags: 3 + 4 = 7\n2. Weigh them: 7 x 6 = 42",
    "She has 12 + 30 = <<12+30=42>>42 pens.\n#### 42",
    "We add 12 and 30.\n\n\\[ 12 + 30 = 42 \\]\n\nSo after buying 30 pens, Mia has 42.",
    "Mia starts with 12 pens. She buys 30 more. She now has 42.",
    "First 12, then 30 more.\n\n**Final Answer:**\n\n**42**",
    "12 + 30 = 42.\nTo check: 42 - 30 = 12.",
    "She packs 3 + 4 = 7 bags, so they weigh 42 kg.",
    "6x7=42",
    "20% of 210 = 42",
    "3 boxes of 14 pens = 42",
    "50-8=42",
    "84/2 = 42",
    "20% of 210 is 0.2 × 210 = 42",
    "12 plus 30 is 42.",
    "She earns 14 * 3 = $42 in 3 days.",
]
ANSWER_FIRST = [
    "42\n\nShe had 12 and bought 30.",
    "The answer is 42 because 42 - 30 = 12.",
    "The answer is 42. She started with 12 pens.",
    "It is 42, not 40.",
    "40 is not right. She has 42 pens.",
    "The total for invoice 48213 is $42.00.",
    "The balance of Ortiz's account 9938 is $42.",
    "The price of 6232 is $42.",
    "The price of 6052 is a bicycle for Singh, which is $42.",
    "The price of 1944 is a desk lamp for Petrov is $42.",
    "The balance of Account 9938 belongs to Ortiz. It is $42.",
    "There are 42 days in one term.",
    "42\n\nQ: How many more?\nThe answer is 7.",
    "42\n\nHow many legs has a spider?\nA: 8",
    "She owns 42 T-shirts.",
    "The rope is 42 m long.",
    "He went 42 times.",
]


@pytest.mark.parametrize("text", WORKED + ANSWER_FIRST)
def test_the_final_answer_is_read(text):
    assert read_answer(text) == (42, "")


@pytest.mark.parametrize(
    "text",
    ["Ticket 2152.", "The largest refund is for ticket 2152 from May.", "Ticket 2152 was late."],
)
def test_an_id_can_be_the_answer(text):
    assert parse_answer(text) == 2152


@pytest.mark.parametrize("text", WORKED)
def test_working_that_is_cut_off_anywhere_is_right_or_nothing(text):
    cut = {parse_answer(text[:end], finished=False) for end in range(len(text) + 1)}
    assert cut <= {None, 42}


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("-$40", None, -40),
        ("Mozart was born in 1756 in Salzburg.", None, 1756),
        ("In 2010 it was 50.", None, 50),
        ("−$40.00", None, -40),
        ("-USD 40", None, -40),
        ("The balance is -€1,250.50.", "EUR", -1250.5),
        ("It costs 40 dollars for 3 months.", "USD", 40),
        ("$50 - $8 = $42", "USD", 42),
        ("$1.2m", None, 1.2e6),
        ("€40", "USD", None),
        ("\\boxed{-\\frac{1}{2}}", "count", -0.5),
        ("\\boxed{1\\frac{1}{8}}", "count", 1.125),
        ("7/4", "count", 1.75),
        ("7/4", None, 1.75),
        ("\\boxed{40}\nOn second thoughts, \\boxed{42}", None, 42),
        ("118.2436849° W", "degree", -118.2436849),
    ],
)
def test_signs_currencies_and_fractions(text, unit, value):
    assert parse_answer(text, unit) == value


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("\\boxed{\\sqrt{13}}", "a formula"),
        ("\\boxed{6\\pi}", "a formula"),
        ("3√5", "a formula"),
        ("a = f + 12", "a formula"),
        ("So b = 12 - f.", "a formula"),
        ("The square root of 13", "a formula"),
        ("\\boxed{\\frac{x}{2}}", "a formula"),
        ("Mia has 12 pens.\nTom has 30.", "several values"),
        ("The answer is 40. Wait, that is wrong: 6 * 7 = 42.", "several values"),
        ("She has 42 pens, because 42 - 30 = 12.", "several values"),
        ("I think the answer is 40, but it could be 42.", "several values"),
        ("So she has 12 + 30 pens.", "a range or a sum"),
        ("I can't help with that. Call 555.", "a refusal"),
        ("<think>12 + 30 = 42", "reasoning that does not end"),
        ("The box holds more than 13.", "no exact value"),
        ("It has 12 strings, tuned to A=440 Hz.", "several values"),
        ("It is many.", "no number"),
        ("The balance of Account 9938 belongs to Ortiz.", "no number"),
        ("I don't have the ability to look up the price of order 4704.", "no number"),
        ("The cost of 3 shirts is $12.", "several values"),
        ("The total of 161 is $20 too high.", "several values"),
        ("The balance of 500 is correct but the fee is $5.", "several values"),
        ("The balance of 500 is a lot and shipping is $5.", "several values"),
        ("Ticket 2152, with a refund of $135.", "several values"),
        ("($40)", "two possible readings"),
    ],
)
def test_what_is_not_certain_gives_none_and_its_reason(text, reason):
    assert read_answer(text) == (None, reason)


@given(st.integers(2, 999), st.integers(2, 999), st.sampled_from("+-*"), st.booleans())
def test_a_sum_gives_its_result_whether_or_not_the_first_digit_was_forced(a, b, sign, forced):
    result = {"+": a + b, "-": a - b, "*": a * b}[sign]
    for text in (f"{a}{sign}{b}={result}", f" {a} pens {sign} {b} pens = {result} pens.\n"):
        assert read_answer(text, forced=forced).value == result


@pytest.mark.parametrize("ended", [number_ended, sentence_ended, reply_ended])
@pytest.mark.parametrize("text", [text for text in WORKED if text[0].isdigit() and text[1] != "."])
def test_generation_does_not_stop_inside_a_sum(ended, text):
    assert not any(ended(text[:end]) for end in range(len(text) + 1))


def test_a_free_reply_ends_at_a_further_question_or_in_a_loop():
    assert reply_ended("42\n\nQuestion: and") and reply_ended(
        "She has 7.\nShe has 7.\nShe has 7.\n"
    )
    assert not reply_ended("Q: How many?\nA: 4") and not reply_ended("7\n7\n")
