"""Configs merged as Snakemake merges them."""

import yaml
from snakemake.utils import update_config

from numlens.paths import DEFAULTS
from numlens.study.config import load_study


def study_with(**overlay):
    config = yaml.safe_load(DEFAULTS.read_bytes())
    update_config(config, overlay)
    return load_study(config)
