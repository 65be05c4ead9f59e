#!/usr/bin/env bash
# Runs the reference study, keeps its small tables and figures here, and rewrites docs/reference.md.
# Arguments are further config files, such as one that names a local corpus or test table.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
configs=("$here/../config/reference.yaml" "$@")

run() { numlens run --cores "${CORES:-2}" "$@"; }
# keep STUDY FOLDER NAME...: copy these tables from the study.
keep() {
    mkdir -p "$here/$2"
    for name in "${@:3}"; do cp "results/$1/tables/$name.csv" "$here/$2"; done
}

run --configfile "${configs[@]}"
keep reference tables amplification baselines claims comparison cross_attribute cross_pull \
    fewshot natural_correlations prompt_specificity pull shared_magnitude splits \
    steering steering_doses steering_side_effects
python "$here/keep_settings.py" results/reference/config.yaml "$here/tables/settings.csv"
mkdir -p "$here/figures"
cp results/reference/figures/{baselines,layerwise,fewshot,steering_doses}.png "$here/figures"

# These two share the first's reply cache, so a model computes only the prompts that are new.
run results/reference-raw/tables/{cross_attribute,prompt_specificity}.csv \
    --configfile "${configs[@]}" "$here/raw.yaml"
keep reference-raw tables/raw cross_attribute prompt_specificity
run results/reference-sweep/tables/robustness.csv --configfile "${configs[@]}" "$here/sweep.yaml"
keep reference-sweep tables robustness

# docs/disentangling.md and docs/repair.md quote these.
run --configfile "$here/disentangling.yaml"
keep disentangling tables/disentangling disentangling disentangling_controls
cp results/disentangling/figures/disentangling.png "$here/figures"
python "$here/tasks.py" results/tasks.csv
run --configfile "$here/repair.yaml"
keep repair tables/repair repair repair_parts repair_verdicts
run --configfile "$here/repair.yaml" "$here/repair-360m.yaml"
keep repair-360m tables/repair-360m repair repair_parts repair_verdicts

python "$here/page.py"
