"""Recipes to vary, and the default's parts with few words, for tests and simulations that fit many times."""

from voxlex.model.recipe import Recipe, read_recipe


def recipe_dict(name):
    recipe, stated = read_recipe(name)
    return recipe.to_dict(stated)


def recipe_of(document):
    return Recipe.parse(document)[0]


LIGHT = recipe_of(
    {
        "name": "light",
        "blocks": [{"descriptor": "jets", "encoder": {"name": "fisher", "words": 4, "components": 16}}],
        "classifier": recipe_dict("default")["classifier"],
    }
)
