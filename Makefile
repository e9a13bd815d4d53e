PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/ready
export PATH := $(BIN):$(PATH)
NOTEBOOKS := $(wildcard nbs/*.ipynb nbs/*/*.ipynb nbs/*/*/*.ipynb)
# Chapters and test files run side by side, so each keeps to one thread.
SIDE_BY_SIDE := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 COUPLED_DEPTH_STATIC=1
PYTEST := $(SIDE_BY_SIDE) pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: book test lint lab export

book: $(READY) ## Run every chapter and build the site
	python scripts/vendor.py
	rm -rf _build
	$(SIDE_BY_SIDE) jupyter-book build --warningiserror --keep-going --quiet .
	@echo "Open $(CURDIR)/_build/html/index.html"

test: lint ## Every check, on the package and on the chapters
	$(PYTEST) --nbval-lax --nbval-current-env tests nbs

lint: $(READY)
	ruff check
	ruff format --check
	mypy
	lint-imports
	@nbstripout --keep-id --verify $(NOTEBOOKS)
	python scripts/export.py --check

lab: $(READY) ## Open the chapters in JupyterLab
	jupyter lab nbs

export: $(READY) ## After editing a chapter: tidy the notebooks and write the package
	@nbstripout --keep-id $(NOTEBOOKS)
	ruff format
	python scripts/export.py

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[book,test,dask,onnx]"
	touch $@
