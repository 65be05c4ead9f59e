"""The controls' tables."""

from numlens.tables import Table

TABLES = [
    Table(
        "overlap",
        "The cosine between two attributes' directions, at each layer.",
        keys="model a b layer",
        columns="cosine noise_cosine verdict direction t",
        part="geometry",
    ),
    Table(
        "shared_magnitude",
        "One probe for several attributes, tried on another.",
        keys="model design attribute",
        columns="rho p fitted_r2",
        part="geometry",
    ),
]
