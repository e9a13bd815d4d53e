"""Every public name has a full docstring, with an example that runs."""

import doctest
import inspect
import re

import numpy as np
import pytest

from coupled_depth import depth, fusion
from coupled_depth import labeling as ml
from coupled_depth.depth.method.evaluation import MeanMap, Scores
from coupled_depth.depth.validation import Report


def public():
    "Each public function and class by its name, and each class's own methods."
    parts = depth, fusion, ml
    named = [getattr(part, name) for part in parts for name in part.__all__]
    for thing in [*named, MeanMap, Report, Scores]:
        yield thing.__name__, thing
        for name in vars(thing) if inspect.isclass(thing) else ():
            member = getattr(thing, name, None)
            acts = inspect.isroutine(member) or isinstance(member, property)
            if acts and not name.startswith("_"):
                yield f"{thing.__name__}.{name}", member


PUBLIC = dict(public())


@pytest.mark.parametrize("name", [n for n in PUBLIC if inspect.isroutine(PUBLIC[n])])
def test_the_parameters_and_the_result_are_described(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    section = re.search(r"^Parameters\n-+\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL)
    heads = re.findall(r"^(\S.*?)(?: : .*)?$", section[1] if section else "", re.M)
    listed = re.findall(r"\w+", " ".join(heads))
    assert sorted(listed) == sorted(set(signature.parameters) - {"self"})
    assert ("\nReturns\n" in text) == (signature.return_annotation is not None)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "depth": depth, "fusion": fusion, "ml": ml}
    text = inspect.getdoc(PUBLIC[name])
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    assert example.examples
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.failed == 0
    assert outcome.attempted or name in ("fetch_nyu", "Model.export")  # large files
