"""The default recipe's parts with few words, for tests and simulations that fit many times."""

from voxlex.model.recipe import Recipe, load_recipe

LIGHT = Recipe.from_dict(
    {
        "name": "light",
        "blocks": [{"descriptor": "jets", "encoder": {"name": "fisher", "words": 4, "components": 16}}],
        "classifier": load_recipe("default").classifier.name,
    }
)
