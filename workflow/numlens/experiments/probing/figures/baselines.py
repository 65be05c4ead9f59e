"""Each attribute's probe against its baselines."""

import pandas as pd
from matplotlib.figure import Figure

from numlens.figures.plots import dot_panels
from numlens.figures.theme import main_setting
from numlens.vocabulary import label


def draw(table: pd.DataFrame) -> Figure:
    main, _ = main_setting(table)
    spelling = {"rho": main["spelling"], "low": main["spelling_low"], "high": main["spelling_high"]}
    rows = [
        table.assign(probe=["probe, " + label(s, "setting") for s in table["setting"]]),
        main.assign(probe="spelling alone", **spelling),
        main.assign(
            probe="shuffled labels, |r|", rho=main["shuffled"], low=0, high=main["shuffled_95"]
        ),
    ]
    if "covariates" in main and main["covariates"].notna().any():
        alone = dict.fromkeys(["rho", "low", "high"], main["covariates"])
        ends = {end: main[f"beyond_covariates_{end}"] for end in ("low", "high")}
        rows.append(main.assign(probe="covariates alone", **alone))
        rows.append(
            main.assign(probe="probe, covariates held", rho=main["beyond_covariates"], **ends)
        )
    title = "Probes against their baselines"
    return dot_panels(
        pd.concat(rows), title, y="attribute", x="rho", hue="probe", axis="Spearman r"
    )
