import pytest
from support.recipes import recipe_dict

from voxlex import VoxlexError
from voxlex.core.plan import Plan
from voxlex.model.recipe import prepare, read_recipe, recipe_names
from voxlex.settings import Settings

PLAIN = '[[blocks]]\ndescriptor = "jets"\nencoder = "fisher"\n'


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.toml").write_bytes(text.encode(encoding))
    return tmp_path / "mine.toml"


@pytest.mark.parametrize("name", recipe_names())
def test_every_recipe_survives_its_own_file_and_can_write_its_methods(name, tmp_path):
    recipe, stated = read_recipe(name)
    stated = Settings.of("run", {"seed": 7, "channels": 2, "spacing": [1, 0.5, 0.5]}, stated).stated("run")
    again, restated = read_recipe(written(tmp_path, recipe.to_toml(stated)))
    assert again.to_dict(restated) == recipe.to_dict(stated)
    assert (restated["seed"], restated["channels"], restated["spacing"]) == (7, ("2",), (1, 0.5, 0.5))
    assert again.classifier.methods() and all(block.source.descriptor.methods() for block in again.blocks)


def test_an_option_overrides_the_file_and_none_does_not(tmp_path):
    path = written(tmp_path, f'folds = 3\n{PLAIN}[analysis]\nmaps = "none"')
    assert prepare("run", path, {"folds": None})[1].folds == 3
    settings = prepare("run", path, {"folds": 4, "maps": "examples"})[1]
    assert (settings.folds, settings.maps) == (4, "examples")


def test_a_file_saved_by_notepad_is_the_same_recipe(tmp_path):
    clean = recipe_dict(written(tmp_path, PLAIN))
    assert recipe_dict(written(tmp_path, PLAIN.replace("\n", "\r\n"), "utf-8-sig")) == clean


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
        (f"{PLAIN}[input]\nchanels = 1", "no setting 'chanels'"),
        (f"{PLAIN}[input]\naxes = 3", "axes = 3"),
        (f'{PLAIN}[analysis]\nmaps = "some"', "maps = 'some'"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_cause(tmp_path, text, words):
    with pytest.raises(VoxlexError, match=f"mine.toml.*{words}"):
        read_recipe(written(tmp_path, text))


def test_unknown_names_list_the_known_ones():
    with pytest.raises(VoxlexError, match="sift-hog"):
        read_recipe("sift")
    with pytest.raises(VoxlexError, match=r"no option 'chanels'.*channels"):
        prepare("run", "default", {"chanels": 1})


def test_a_one_channel_descriptor_gets_a_block_for_each_fluorescence_channel():
    two, colour = Plan(channels=("DAPI", "GFP")), Plan(channels=("red", "green", "blue"), rgb=True)
    assert [block.name(two) for block in read_recipe("sift-hog")[0].blocks_for(two)] == [
        "sift-hog DAPI",
        "sift-hog GFP",
    ]
    assert len(read_recipe("sift-hog")[0].blocks_for(colour)) == 1
    assert len(read_recipe("default")[0].sources_for(two)) == 1
