"""The command line: a thin layer over the Python functions."""

from voxlex.cli.app import main

__all__ = ["main"]
