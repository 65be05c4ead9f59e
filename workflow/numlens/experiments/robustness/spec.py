"""The sweep's figure."""

from numlens.experiments.declaration import Experiment, Figure, Section

EXPERIMENT = Experiment(
    order=20,
    needed=lambda config: bool(config.sweep),
    report=Section(
        "Do the verdicts survive a change of settings?",
        background="The study is repeated with one setting changed at a time. A verdict that "
        "changes is fragile.",
        methods="We repeated the study with each of {{ config.sweep | listed }} changed in turn.",
    ),
    figures={
        "robustness": Figure(
            "Do the verdicts survive?",
            "Each column changes one setting of the study, which is the first. A cell gives the "
            "claim's measured value, and its mark and colour the verdict. A claim whose verdict "
            "changes is fragile, and is in bold.",
        )
    },
)
