"""Screens: conditions ranked by their distance from a control."""
