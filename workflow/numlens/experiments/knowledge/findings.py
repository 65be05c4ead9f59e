"""What one model knows, in sentences."""

from collections.abc import Iterator

from numlens.report.sections import Findings, Undetermined
from numlens.report.sentences import Tables, listed, on_decoding, quote


def headlines(tables: Tables) -> Iterator[str]:
    table = tables["knowledge"]
    shares = [
        f"{row.known:.0%} for {row.attribute} ({row.chance:.0%} by chance)"
        for row in table[table["beats_chance"]].sort_values("known", ascending=False).itertuples()
    ]
    if shares:
        yield f"Asked directly, the model knows a share of the values: {listed(shares)}."
    else:
        yield Undetermined(
            "Asked directly, the model is not shown to know any of these values beyond chance."
        )


def findings(tables: Tables) -> Iterator[str]:
    for _, row in tables["knowledge"].iterrows():
        more = "clearly more" if row["beats_chance"] else "not clearly more"
        yield (
            f"It knows the {row['attribute']} of {row['known']:.0%} of {row['n']:,} entities, "
            f"which is {more} than the {row['chance']:.0%} that chance gives. Its answers rank "
            f"them at r = {quote(row, 'rho')}, and {row['exact']:.0%} are exact."
        )
    yield from on_decoding(tables["knowledge"], "The answers")


FINDINGS = Findings(headlines=headlines, findings=findings)
