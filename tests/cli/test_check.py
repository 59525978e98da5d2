from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import irt_rg
from irt_rg.cli import main
from irt_rg.config.load import load_config
from irt_rg.data.load import load_dataset

CONFIGS = Path(__file__).parents[2] / "configs"
EXAMPLE = CONFIGS / "example"


def run(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments)], catch_exceptions=False)


def drafted(folder):
    return load_dataset(load_config(folder / "config.yaml"))


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """Scores with a missing code, and times in milliseconds, beside background columns."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"student": [f"{n:04}" for n in range(60)], "girl": [0, 1] * 30})
    for item in (1, 2, 10):
        frame[f"Y{item}"], frame[f"RT{item}"] = rng.choice([0, 1, 9], 60), rng.integers(900, 90_000, 60)
    frame.to_csv(tmp_path / "bare.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return frame


def test_check_shows_its_findings_and_writes_its_tables(tmp_path):
    result = run(CONFIGS / "demo.yaml", "--threshold", 5, "--out", tmp_path / "check")
    assert result.exit_code == 0
    for expected in (
        "How the files were read",
        "1 all/page testlet",
        "NT10",
        "no time of its own",
        "Suspect",
    ):
        assert expected in result.output
    times = pd.read_csv(EXAMPLE / "times.csv", index_col=0).filter(regex="^q")
    not_rapid = (times >= 5).where(times.notna()).astype(float)
    persons, items = (
        pd.read_csv(tmp_path / "check" / f"{name}.csv", index_col=0) for name in ("persons", "items")
    )
    np.testing.assert_allclose(persons["effort_fixed"][times.index], not_rapid.mean(axis=1), rtol=1e-5)
    np.testing.assert_allclose(items["fidelity_fixed"][times.columns], not_rapid.mean(), rtol=1e-5)


def test_the_api_takes_frames_and_needs_no_times():
    result = irt_rg.check(responses=pd.DataFrame({"a": [1, 0, 1, None], "b": [0, 0, 1, 1]}))
    assert result.items["correct"].tolist() == [2 / 3, 0.5]
    assert (result.refusal, result.thresholds.empty) == (None, True)
    assert "No times were found" in str(result)


def test_what_fit_would_refuse_is_shown_and_exits_2():
    result = run(EXAMPLE / "responses.csv", "--model", "tm-rt")
    assert result.exit_code == 2
    assert "Structure" in result.stdout
    assert "needs response times" in result.stderr


def test_a_draft_reads_the_bare_file_and_is_not_overwritten(bare, tmp_path):
    result = run("--write-config", "bare.csv")
    assert result.exit_code == 0
    assert "To do: confirm `time_unit: ms`" in result.output
    data = drafted(tmp_path)
    assert (data.persons, data.test.items) == (tuple(bare["student"]), ("Y1", "Y2", "Y10"))
    np.testing.assert_array_equal(data.scores, bare.filter(like="Y").replace(9, -1))
    np.testing.assert_array_equal(data.seconds, bare.filter(like="RT") / 1000)
    assert run("config.yaml").exit_code == 0
    assert "exists already" in run("bare.csv", "--write-config").stderr


def test_a_draft_keeps_formula_like_names_out_of_its_table(bare, tmp_path):
    bare.rename(columns={"Y1": "=Y1"}).to_csv("bare.csv", index=False)
    assert run("bare.csv", "--write-config", "draft", "--options", 4).exit_code == 0
    assert drafted(tmp_path / "draft").test.items == ("=Y1", "Y2", "Y10")
    assert not (tmp_path / "draft" / "items.csv").exists()


def test_a_draft_never_guesses_a_key(bare):
    bare.replace({"Y1": {0: 2, 9: 3}}).to_csv("bare.csv", index=False)
    result = run("bare.csv", "--write-config", "draft.yaml")
    assert "give the right answers to 'Y1'" in result.output
    assert pd.read_csv("draft_items.csv")["answers_seen"][0] == "1 2 3"
    assert run("draft.yaml").exit_code == 2


@pytest.mark.parametrize(
    "name", ["chess", "mars_ib", "pisa2015_block6", "pisa2018_wide", "pisa2018_long", "verbagg"]
)
def test_drafts_from_real_files_read_what_the_written_configs_do(real_data, tmp_path, name):
    config = load_config(CONFIGS / "real" / f"{name}.yaml")
    assert run(config.data.responses, "--write-config", tmp_path).exit_code == 0
    data, expected = drafted(tmp_path), load_dataset(config)
    np.testing.assert_array_equal(data.scores, expected.scores)
    np.testing.assert_array_equal(data.seconds, expected.seconds)
