import pytest

from irt_rg.config.load import load_config
from irt_rg.config.yaml_file import dump_yaml, read_yaml
from irt_rg.errors import InputError

TYPED = [
    "no",
    "Y",
    "1",
    "0007",
    "010",
    "1.10",
    "1e3",
    "0x1F",
    "1_000",
    "12:30",
    "2024-01-02",
    "true",
    "True",
    "off",
]


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "config.yaml"
    path.write_bytes(text.encode(encoding))
    return path


def test_names_and_codes_stay_as_typed(tmp_path):
    names = ", ".join(TYPED)
    config = load_config(saved(tmp_path, f"data: {{correct: [{names}]}}\ntest: {{items: [{names}]}}"))
    assert list(config.data.correct) == [row["item"] for row in config.test.items] == TYPED


def test_numbers_and_switches_are_read_however_spelled(tmp_path):
    text = "model: {testlets: no, times: True}\nsampler: {max_psrf: 1.10, max_iterations: 20_000, seed: 010}"
    config = load_config(saved(tmp_path, text))
    assert (config.model.testlets, config.model.times) == (False, True)
    assert (config.sampler.max_psrf, config.sampler.max_iterations, config.sampler.seed) == (1.1, 20000, 10)


def test_dumped_settings_are_read_back(tmp_path):
    settings = {"names": [*TYPED, "null", "~ a", "問1", "a: b"], "numbers": [1, 0.1, -2.5], "switch": False}
    assert read_yaml(saved(tmp_path, dump_yaml(settings))) == settings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf(tmp_path, encoding):
    assert read_yaml(saved(tmp_path, "a: café\r\nb: 1\r\n", encoding)) == {"a": "café", "b": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: {c: 1, c: 2}", "line 2: the key `c` is given twice"),
        ("a: !!python/name:os.getcwd", "line 1: could not determine a constructor"),
        ("a:\n\tb: 1", "not tabs"),
        ('a: "C:\\data\\x.csv"', "Windows path"),
        ("", "has none"),
        ("id,q1\n1,0", "has none"),
        ("a: &a [*a]", "aliases expand"),
        ("a: " + "[" * 2000, "cannot be read"),
        ("a: café", "Save the config as UTF-8"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_yaml(saved(tmp_path, text, "cp1252"))
