import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecol.errors import FormatError, ScenecolError, UsageError
from scenecol.support import config
from scenecol.train.finetune.settings import load_settings as finetune_settings
from scenecol.train.pretrain.settings import Settings

PLAIN = "keys: random\ntemperature: 0.05\nmodalities: [hue, vgg19]\npretrained: false\n"
ALIAS_BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.fixture(scope="module")
def from_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "mine.yaml"

    def read(text, *overrides, encoding="utf-8"):
        path.write_text(text, encoding, newline="")
        return load(path, *overrides)

    return read


def load(preset=None, *overrides):
    return config.load(Settings, preset, overrides, command="pretrain")


def test_each_layer_changes_only_what_it_names(from_text):
    settings = from_text("seed: 4\nwindow: 3\n", "window=5", "learning-rate=1e-4")
    assert (settings.seed, settings.window, settings.learning_rate) == (4, 5, 0.0001)
    assert settings.batch_size == load().batch_size
    assert from_text("# nothing\n") == load()


def test_shotcol_is_the_paper_s_recipe():
    paper = load("ShotCoL")
    assert (paper.keys, paper.top_k, paper.window, paper.queue_size) == ("nearest", 1, 8, 65_536)
    assert load().top_k > 1 and load("gpu").train == "networks"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(": ", ":\t"),
        PLAIN.replace(": ", ":\u00a0"),
        "---\nKeys: Random\nTEMPERATURE: 0,05\nModalities: hue; vgg19\npretrained: No\n",
        "keys: 'random'\ntemperature: 5e-2\nmodalities:\n\t- hue\n\t- vgg19\npretrained: FALSE",
    ],
)
def test_yaml_as_people_type_it(from_text, text):
    assert from_text(text) == from_text(PLAIN)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
def test_settings_as_notepad_saves_them(from_text, encoding):
    settings = from_text(f"# Réglages\r\n{PLAIN}backbone: modèle\r\n", encoding=encoding)
    assert (settings.temperature, settings.backbone) == (0.05, "modèle")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("epoch: 3", "Use epochs"),
        ("epochs: 2.5", "a whole number"),
        ("seed: 2", "duplicate key seed"),
        ("keys: best", "one of: nearest"),
        ("temperature: .nan", "a number"),
        ("temperature: 1,000", "a number"),
        ("backbone: ${oc.env:HOME}", "plain text"),
        ("backbone: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("backbone: ???", "plain text"),
        ("modalities: [hue, '${backbone}']", "a list"),
        ("modalities: {hue: 1}", "a list"),
        ("modalities: [[hue]]", "a list"),
        ("modalities: [hue, on]", "each item plain text"),
        ("epochs: 1:30", "a whole number"),
        ("modalities: &loop [*loop]", "recursive aliases"),
        ("window: 3: 4", "Mend the YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(from_text, line, cause):
    with pytest.raises(FormatError, match=f"mine.yaml, line 2: .*{cause}"):
        from_text(f"seed: 1\n{line}\n")


def test_a_mistake_in_a_section_is_named_with_its_own_line(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("similarity:\n  dropout: 0.1\n# mlp: dropout:\nMLP:\n  dropout: much\n")
    with pytest.raises(FormatError, match=r"line 5: mlp\.dropout cannot have that value"):
        finetune_settings(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("batch_size: 8\nBatch-Size: 16", "batch_size is set twice"),
        ("epochs=3", "is not a setting"),
        ("- epochs", "Write each as `key: value`"),
        (ALIAS_BOMB, "expansion exceeds"),
        ("seed: " + "[" * 60_000, "Mend the YAML"),
        ("- " * 30_000, "YAML"),
    ],
    ids=["twice", "equals", "list", "aliases", "brackets", "dashes"],
)
def test_a_file_that_is_not_plain_settings_gets_one_line(from_text, text, cause):
    with pytest.raises(FormatError, match=rf"\A.*mine\.yaml.*{cause}.*\Z"):
        from_text(text)


def test_a_leading_zero_does_not_make_a_number_octal(from_text):
    settings = from_text("seed: 010\ntemperature: 0,010\n", "window=012")
    assert (settings.seed, settings.temperature, settings.window) == (10, 0.01, 12)
    assert from_text("modalities: [007, take 010]").modalities == ["007", "take 010"]


@pytest.mark.parametrize(
    "word", ["epochs", "epochs=0", "window=9999", "nothing=1", "seed=[", "seed="]
)
def test_a_wrong_override_is_wrong_usage(word):
    with pytest.raises(UsageError, match=word.partition("=")[0]):
        load(None, word)


@given(st.integers(0, len(PLAIN)), st.text("{}[]:,-&*!?|>'\"\n\t \0#%$1.e", max_size=4))
def test_mutated_files_raise_only_our_errors(from_text, at, noise):
    try:
        from_text(PLAIN[:at] + noise + PLAIN[at + 1 :])
    except ScenecolError as error:
        assert "\n" not in str(error)
