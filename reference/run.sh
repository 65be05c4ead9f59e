#!/bin/bash
# Run the reference study, copy its summaries into this folder, and rewrite docs/reference.md.
# Any arguments are config files to lay over config/reference.yaml.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
configs=("$here/../config/reference.yaml" "$@")
results=results/reference

run() { numlens run --cores "${CORES:-2}" "$@"; }
# keep FOLDER NAME...: copy these tables from the study.
keep() {
    mkdir -p "$here/$1"
    for name in "${@:2}"; do cp "$results/tables/$name.csv" "$here/$1"; done
}

# Both transforms read the same activations, so no model runs twice.
run --configfile "${configs[@]}" "$here/raw.yaml" -- $results/tables/claims.csv
keep tables/raw claims cross_attribute prompt_specificity

run --configfile "${configs[@]}"
keep tables amplification baselines claims comparison cross_attribute cross_pull fewshot \
    fewshot_ablation natural_correlations prompt_specificity pull shared_magnitude splits \
    steering steering_doses steering_side_effects
python "$here/keep_settings.py" $results/config.yaml "$here/tables/settings.csv"
mkdir -p "$here/figures"
cp $results/figures/{baselines,layerwise,fewshot,steering_doses}.png "$here/figures"

python "$here/page.py"
