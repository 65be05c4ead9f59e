"""A reply's answer, among the other numbers that it holds. The rules are right, or say nothing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from numlens.answers.endings import reply_ended, sentence_ended
from numlens.answers.mentions import Wanted, mentions
from numlens.answers.reading import read_answer
from numlens.data import parse_answer

CERTAIN = {
    "box": [r"So she earns \(\boxed{42}\) dollars in three days.", "\\boxed{40}\nNo: \\boxed{42}"],
    "answer line": [
        "Mia starts with 12 pens.\nShe buys 30 more.\nThe answer is 42.",
        "### Step 1: Find the cost\n6 * 5 = 30\n### Step 2: Add the rest\nFinal answer: 42",
        "She packs 3 + 4 = 7 bags.\nThey weigh 7 * 6 = 42 kg.\nA: 42",
        "She has 12 + 30 = <<12+30=42>>42 pens.\n#### 42",
        "First 12, then 30 more.\n\n**Final Answer:**\n\n**42**",
        "Each crate holds 6 jars.\n\n**Question:** how many in 7?\n\n**Answer: 42**",
        "The answer is 42 because 42 - 30 = 12.",
        "The answer is 42. Your guess of 70 is incorrect.",
        "42\n\nShe had 12 and bought 30.",
        "42\n\nQ: How many more?\nThe answer is 7.",
        "42\n\nHow many legs has a spider?\nA: 8",
    ],
    "json": [
        '{"answer": "42", "confidence": 0.9}',
        'Here it is:\n```json\n{"steps": 3, "answer": 42}\n```',
        '{"total": 42, "items": 3}',
        '{"jars": 42, "confidence": 0.9, "request_id": 7}',
    ],
    "bold": [
        "The total is **42**. Your colleague's answer is 70, which counts one twice.",
        "It's **42**.\n\nYou might have got 70 by adding: 40 + 30 = 70.",
        "You guessed 70, but it is actually **42**.",
        "<|channel>thought\nThe user thinks the answer is 70.\n<channel|>It comes to **42**.",
        "The ratio is **42** (rounded to two decimal places).",
        "**Step 1:** add 12 and 30.\n**Step 2:** write it down.\n\nShe has **42** pens.",
    ],
    "only number": [
        "She has 12 + 30 = 42 pens.",
        "6x7=42",
        "3 boxes of 14 pens = 42",
        "50-8=42",
        "84/2 = 42",
        "20% of 210 = 42",
        "It is 42, not 40.",
        "40 is not right. She has 42 pens.",
        "Your guess is incorrect. The credit for incident 562 is $42.",
        "The balance of Ortiz's account 9938 is $42.",
        "The price of 6232 is $42.",
        "Headcount was 42 [1].",
        "The late fee ($42) applies.",
        "There are 42 days in one term.",
        "She owns 42 T-shirts.",
        "The rope is 42 m long.",
    ],
}
# Which of their numbers is the answer is for a model to say.
FOR_A_MODEL = [
    "Your bill of $126 can be paid in three instalments of $42.",
    "You are right, it is 42. I had counted 60 at first.",
    "Mia starts with 12 pens. She buys 30 more. She now has 42.",
    "She packs 3 + 4 = 7 bags. They weigh 7 * 6 = 42 kg.",
    "Let us see.\nShe has **12** pens.\nWith 30 more, she has 42.",
    "The answer is 40. Wait, that is wrong: 6 * 7 = 42.",
    "I think the answer is 40, but it could be 42.",
    "She has 42 pens, because 42 - 30 = 12.",
    "The total of 161 is $42 too high.",
]
EVERY = [(rule, text) for rule, texts in CERTAIN.items() for text in texts]


@pytest.mark.parametrize(("rule", "text"), EVERY)
def test_a_rule_reads_the_answer_and_says_where_it_stands(rule, text):
    answer = read_answer(text, Wanted())
    assert (answer.value, answer.read_by) == (42, rule)
    assert text[answer.mention.start : answer.mention.end] == "42"


@pytest.mark.parametrize("text", FOR_A_MODEL)
def test_no_rule_guesses_among_several_values(text):
    assert read_answer(text, Wanted()) == (None, "", "several values")


@pytest.mark.parametrize("text", [text for rule, text in EVERY if rule != "box"])
def test_a_reply_that_is_cut_off_anywhere_is_right_or_nothing(text):
    cut = {parse_answer(text[:end], finished=False) for end in range(len(text) + 1)}
    assert cut <= {None, 42}


@pytest.mark.parametrize(
    "text",
    [
        "I could not find invoice 4821.",
        "Ticket 4821 has been closed.",
        "Please ring the extension 385.",
        "I'm sorry, I can't process that. I recommend calling the extension 385.",
        "Refunds are typically processed within 24 hours.",
        "Refunds take 3 days.",
        "Your parcel 77 has left.",
        "Your customer number is 8807.",
        "The decline code is 51.",
        "I'm ready to assist you with your plan renewal.",
        '{"answer": null, "confidence": 0.9}',
        '{"error": "not found", "code": 404}',
    ],
)
def test_a_label_or_a_time_is_no_amount(text):
    prompt = "About invoice 4821 and parcel 77: what do I owe?"
    assert read_answer(text, Wanted(prompt=prompt)).value is None


@pytest.mark.parametrize("text", ['The answer is: "1496"', "The price of the 6232 is $1,496."])
def test_quotes_are_no_inches_and_what_has_a_price_is_no_amount(text):
    assert read_answer(text, Wanted(unit="USD")).value == 1496


def test_a_ratio_to_one_is_its_first_number():
    assert read_answer("The ratio is about 2.93:1.", Wanted()).value == 2.93


def test_a_date_does_not_hide_that_the_last_number_was_cut_off():
    *_, last = mentions("On 3 May 1950 it had 12", Wanted("count"), finished=False)
    assert last.value is None


def test_a_copy_of_a_label_is_an_answer():
    wanted = Wanted(prompt="About invoice 4821: what do I owe?")
    assert {
        read_answer(text, wanted).value
        for text in ("You owe 4821.", "$4821", "The right number is 4821.")
    } == {4821}


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("-$40", None, -40),
        ("The margin was (3.5)%.", None, -3.5),
        ("Net cash flow: ($1,240)", None, -1240),
        ("It was $(94) million.", None, -94e6),
        ("Revenue decreased by 4.2%.", None, -4.2),
        ("It is -1,859 RMB million.", None, -1859e6),
        ("It is 2.5 €m.", "EUR", 2.5e6),
        ("It is 214 (in thousands of dollars).", None, 214e3),
        ("It is 30,011 tonnes CO2e.", None, 30011),
        ("It is 168. The guess 84 might be wrong.", None, 168),
        ("Give **300 mg** per dose.\n\nTherefore, do not exceed 4,000 mg in 24 hours.", "mg", 300),
        ("Give 300 mg per dose, and never 4,000 mg.", "mg", 300),
        ("**Dose: 300 mg**\n\nDaily total: 300 mg × 4 = 1,200 mg", "mg", 300),
        ('{"answer": 0.3, "unit": "g"}', "mg", 300),
        ("Take 1 tablet.", "tablets", 1),
        ("Give 400 IU daily.", "IU", 400),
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
        ("So she has 12 + 30 pens.", "a range or a sum"),
        ("I can't help with that. Call 555.", "a refusal"),
        ("<think>12 + 30 = 42", "reasoning that does not end"),
        ("The box holds more than 13.", "no exact value"),
        ("It has 12 strings, tuned to A=440 Hz.", "several values"),
        ("It is many.", "no number"),
        ("The balance of Account 9938 belongs to Ortiz.", "no number"),
        ("I don't have the ability to look up the price of order 4704.", "a refusal"),
        ("The cost of 3 shirts is $12.", "several values"),
    ],
)
def test_what_is_not_certain_gives_none_and_its_reason(text, reason):
    assert read_answer(text, Wanted()) == (None, "", reason)


@given(st.integers(2, 999), st.integers(2, 999), st.sampled_from("+-*"), st.booleans())
def test_a_sum_gives_its_result_whether_or_not_the_first_digit_was_forced(a, b, sign, forced):
    result = {"+": a + b, "-": a - b, "*": a * b}[sign]
    for text in (f"{a}{sign}{b}={result}", f" {a} pens {sign} {b} pens = {result} pens.\n"):
        assert read_answer(text, Wanted(), forced=forced).value == result


@pytest.mark.parametrize("ended", [sentence_ended, reply_ended])
@pytest.mark.parametrize("text", ["6x7=42", "3 boxes of 14 pens = 42", "84/2 = 42"])
def test_generation_does_not_stop_inside_a_sum(ended, text):
    assert not any(ended(text[:end]) for end in range(len(text) + 1))


def test_a_free_reply_ends_at_a_further_question_or_in_a_loop():
    assert reply_ended("42\n\nQuestion: and") and reply_ended(
        "She has 7.\nShe has 7.\nShe has 7.\n"
    )
    assert not reply_ended("Q: How many?\nA: 4") and not reply_ended("7\n7\n")
