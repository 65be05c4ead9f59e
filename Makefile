PYTHON ?= python3
CORES ?= 2
BIN := .venv/bin
INSTALLED := .venv/.installed
PINS := .venv/constraints.txt
# How workflow/study.smk has memory allocated.
AS_IN_A_RUN := THP_MEM_ALLOC_ENABLE=1 MALLOC_MMAP_THRESHOLD_=2097152 MALLOC_TRIM_THRESHOLD_=268435456

.PHONY: always install demo test test-slow test-quick test-slurm test-gpu lint benchmark calibration reference

install: $(INSTALLED)

# TORCH holds pip's arguments for another build of torch, which then replaces the pinned one.
$(INSTALLED): pyproject.toml envs/constraints.txt $(if $(TORCH),always)
	$(PYTHON) -m venv .venv
	$(if $(TORCH),$(BIN)/pip install $(TORCH) && touch .venv/.own-torch)
	if [ -e .venv/.own-torch ]; then grep -v '^torch=='; else cat; fi < envs/constraints.txt > $(PINS)
	$(BIN)/pip install --constraint $(PINS) --editable ".[dev]"
	touch $@

demo: $(INSTALLED)
	@$(BIN)/numlens demo --cores $(CORES)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not (slow or slurm or gpu)"

# What is slow by nature: the wheel, the manual's runs, and studies that are killed or repeated.
test-slow: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup -m slow

# The tests that load no model and start no workflow.
test-quick: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 tests/analysis tests/answers tests/store

test-slurm: $(INSTALLED)
	tests/slurm/cluster.sh $(BIN)/pytest -m slurm tests/slurm

test-gpu: $(INSTALLED)
	$(BIN)/pytest -m gpu tests/gpu
	$(MAKE) benchmark CASES=gpu

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakemake --lint

benchmark: $(INSTALLED)
	$(BIN)/pip install --quiet --constraint $(PINS) --editable ".[benchmark]"
	$(AS_IN_A_RUN) $(BIN)/python benchmarks/run.py $(CASES)

calibration: $(INSTALLED)
	OMP_NUM_THREADS=1 PYTHONPATH=tests $(BIN)/python -m worlds.calibrate $(REPEATS)

reference: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" python reference/run_parts.py $(PARTS) --cores $(CORES) --overlay $(OVERLAY)

docs/outputs.md: $(INSTALLED) always
	$(BIN)/python docs/list_tables.py

docs/images/rules.svg: $(INSTALLED) $(wildcard workflow/rules/*.smk)
	$(BIN)/snakemake --rulegraph --config 'experiments=[probing,knowledge,interchange,fewshot,comparison,steering,disentangling,distraction,repair]' \
		| gvpr -c 'N[label=="all"]{delete($$G, $$)}' | tred | dot -Grankdir=LR -Tsvg > $@
