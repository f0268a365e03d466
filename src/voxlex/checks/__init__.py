"""Checks of a run's result, made on request: does it hang on size, or on the intensity scaling?"""
