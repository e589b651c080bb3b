"""The API reference is generated from these docstrings."""

import enum
import importlib
import inspect
import re
import typing

import attrs
import pytest

PACKAGES = ("qkan_cirq", "resource_estimator", "noise_models")
PUBLIC_NAMES = [(p, name) for p in PACKAGES for name in importlib.import_module(p).__all__]
SECTION_ENTRY = r"^ +{name}: \S"
ENTRY_OR_INLINE_CODE = SECTION_ENTRY + r"|`[^`\n]*\b{name}\b[^`\n]*`"


def list_undocumented_parameters(function, docstring, pattern):
    is_record = inspect.isclass(function) and attrs.has(function)
    fields = attrs.fields_dict(function) if is_record else {}
    return [
        name
        for name in inspect.signature(function).parameters
        if name != "self" and f"_{name}" not in fields
        if not re.search(pattern.format(name=name), docstring, re.MULTILINE)
    ]


@pytest.mark.parametrize(("package", "name"), PUBLIC_NAMES)
def test_public_name_documents_every_parameter(package, name):
    value = getattr(importlib.import_module(package), name)
    docstring = value.__doc__
    assert docstring
    if inspect.isclass(value):
        if typing.is_protocol(value) or issubclass(value, enum.Enum | Exception):
            return
        docstring += value.__init__.__doc__ or ""
    assert list_undocumented_parameters(value, docstring, SECTION_ENTRY) == []


@pytest.mark.parametrize("package", PACKAGES)
def test_public_methods_document_every_parameter(package):
    module = importlib.import_module(package)
    undocumented = {}
    for cls in filter(inspect.isclass, (getattr(module, name) for name in module.__all__)):
        for name in vars(cls):
            method = getattr(cls, name, None)
            if not name.startswith("_") and (
                inspect.isfunction(method) or inspect.ismethod(method)
            ):
                docstring = inspect.getdoc(method) or ""
                missing = list_undocumented_parameters(method, docstring, ENTRY_OR_INLINE_CODE)
                if missing or not docstring:
                    undocumented[method.__qualname__] = missing
    assert undocumented == {}
