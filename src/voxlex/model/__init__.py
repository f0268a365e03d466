"""Recipes, and the models that they become when fitted."""
