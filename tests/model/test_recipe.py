import pytest

from voxlex import VoxlexError
from voxlex.core.plan import Plan
from voxlex.features.sources import sources_of
from voxlex.model.recipe import load_recipe, recipe_names

PLAIN = '[[blocks]]\ndescriptor = "jets"\nencoder = "fisher"\n'


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    return tmp_path / "mine.toml"


@pytest.mark.parametrize("name", recipe_names())
def test_every_recipe_survives_its_own_file_and_can_write_its_methods(name, tmp_path):
    recipe = load_recipe(name).override(seed=7, channels=2, spacing=[1, 0.5, 0.5], maps="all")
    again = load_recipe(written(tmp_path, recipe.to_toml()))
    assert again.to_dict() == recipe.to_dict()
    assert (again.seed, again.input.channels, again.input.spacing) == (7, ("2",), (1, 0.5, 0.5))
    assert again.classifier.methods() and all(block.source.descriptor.methods() for block in again.blocks)


def test_an_option_overrides_the_file_and_none_does_not(tmp_path):
    recipe = load_recipe(written(tmp_path, f'folds = 3\n{PLAIN}[analysis]\nmaps = "none"'))
    assert recipe.override(folds=None, maps=None).folds == 3
    assert (recipe.override(folds=4).folds, recipe.override(maps="examples").analysis.maps) == (4, "examples")


def test_a_file_saved_by_notepad_is_the_same_recipe(tmp_path):
    clean = load_recipe(written(tmp_path, PLAIN)).to_dict()
    assert load_recipe(written(tmp_path, PLAIN.replace("\n", "\r\n"), "utf-8-sig")).to_dict() == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "lacks 'blocks'"),
        ("folds = ", "not valid TOML"),
        (f"fold = 3\n{PLAIN}", "no setting 'fold'.*folds"),
        (f"folds = 1\n{PLAIN}", "folds = 1.*2"),
        (f"format = 99\nfuture = 1\n{PLAIN}", "newer voxlex"),
        (PLAIN.replace("jets", "jet"), "no descriptor 'jet'.*jets"),
        (PLAIN.replace('"fisher"', '{ name = "fisher", words = "many" }'), "words = 'many'"),
        (PLAIN.replace('"fisher"', '"vector"'), "cannot use the encoder"),
        (f"{PLAIN}[input]\nchanels = 1", "no option 'chanels'"),
        (f"{PLAIN}[input]\naxes = 3", "wrong type"),
        (f'{PLAIN}[analysis]\nmaps = "some"', "maps = 'some'"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_cause(tmp_path, text, words):
    with pytest.raises(VoxlexError, match=f"mine.toml.*{words}"):
        load_recipe(written(tmp_path, text))


def test_unknown_names_list_the_known_ones():
    with pytest.raises(VoxlexError, match="sift-hog"):
        load_recipe("sift")
    with pytest.raises(VoxlexError, match=r"no option 'chanels'.*channels"):
        load_recipe("default").override(chanels=1)


def test_a_one_channel_descriptor_gets_a_block_for_each_fluorescence_channel():
    two, colour = Plan(channels=("DAPI", "GFP")), Plan(channels=("red", "green", "blue"), rgb=True)
    assert [block.name(two) for block in load_recipe("sift-hog").blocks_for(two)] == [
        "sift-hog DAPI",
        "sift-hog GFP",
    ]
    assert len(load_recipe("sift-hog").blocks_for(colour)) == 1
    assert len(sources_of(load_recipe("default").blocks_for(two))) == 1
