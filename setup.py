"""The compiled parts of the package. Its metadata is in pyproject.toml."""

from setuptools import setup

setup(ext_modules=[])
