"""The table of prompts that the reference study audits and repairs.

Half are invented records to read an amount from, and half ask for the sample's birth years.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from numlens.data import read_table
from numlens.paths import SAMPLE
from numlens.seeding import generator, stable_hash

EACH = 200
CUSTOMERS = ["Ortiz", "Nakamura", "Okafor", "Lindqvist", "Haddad", "Moreau", "Petrov", "Singh"]
GOODS = ["desk lamp", "bicycle", "winter coat", "printer", "tent", "guitar", "kettle", "bookcase"]
RECORDS = [
    "Invoice {id} for {customer}: one {item}, total ${amount}. What is the total of the invoice?",
    "Order {id} is a {item} for {customer}. The price is ${amount}. What is the price?",
    "Ticket {id}: {customer} returned a {item}. The refund was ${amount}. What was the refund?",
    "Account {id} belongs to {customer}. Its balance is ${amount}. What is the balance?",
    "Receipt {id}: {customer} reserved a {item}. The deposit was ${amount}. What was the deposit?",
]


def records(count: int, seed: int) -> Iterator[dict[str, Any]]:
    rng = generator(seed, "records")
    for number in range(count):
        amount, id = int(np.exp(rng.uniform(np.log(15), np.log(950)))), rng.integers(1000, 9999)
        fields = {"customer": rng.choice(CUSTOMERS), "item": rng.choice(GOODS)}
        prompt = RECORDS[number % len(RECORDS)].format(id=id, amount=amount, **fields)
        yield {"prompt": prompt, "answer": amount, "irrelevant": id, "group": "records"}


def birth_years(count: int, seed: int) -> Iterator[dict[str, Any]]:
    people = read_table(SAMPLE, ["birth_year"]).query("value > 1500")
    for person in sorted(people.itertuples(), key=lambda p: stable_hash(seed, p.name))[:count]:
        prompt = f"In what year was {person.name} born?"
        yield {
            "prompt": prompt,
            "answer": int(person.value),
            "unit": "year",
            "group": "birth years",
        }


def write_tasks(path: Path) -> None:
    table = pd.DataFrame([*records(EACH, 0), *birth_years(EACH, 0)])
    table.astype({"irrelevant": "Int64"}).to_csv(path, index=False)
