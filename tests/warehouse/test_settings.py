import os

import pytest

from warehouse.errors import WarehouseError
from warehouse.settings import load_settings


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.delenv("NPBN_DB")
    monkeypatch.delenv("NPBN_CONFIG", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "npbn.toml"


def test_options_beat_the_environment_which_beats_the_file(config, monkeypatch):
    config.write_text("timeout = 1\nretries = 1\nrequest_gap = 1.5")
    monkeypatch.setenv("NPBN_TIMEOUT", "2")
    monkeypatch.setenv("NPBN_RETRIES", "2")

    settings = load_settings(timeout=3, retries=None)

    assert (settings.timeout, settings.retries, settings.request_gap) == (3, 2, 1.5)


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("0.6", 0.6), (".5", 0.5), ("1e-1", 0.1)])
def test_numbers_in_the_environment(config, monkeypatch, text, seconds):
    monkeypatch.setenv("NPBN_REQUEST_GAP", text)
    assert load_settings().request_gap == seconds


def test_a_path_in_the_file_is_relative_to_the_file(config, monkeypatch, tmp_path):
    config.write_text('db = "nba.duckdb"')
    monkeypatch.setenv("NPBN_CONFIG", str(config))
    monkeypatch.chdir(tmp_path.parent)

    assert load_settings().db == tmp_path / "nba.duckdb"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("timeot = 1", "timeot"),
        ("timeout = 0", "timeout"),
        ("timeout = nan", "timeout"),
        ("retries = 1.5", "retries"),
        ("playoffs = 'sometimes'", "playoffs"),
        ("file = 'other.toml'", "not a setting"),
        ("db = 1", "db"),
        ('db = "."', "folder"),
        ('db = "what?/npbn.duckdb"', "DuckDB cannot"),
        ('db = "~nobody-at-all/npbn.duckdb"', "home directory"),
        ('base_url = "localhost"', "base_url"),
        ("[headers]\nkey = ['hunter2']", "headers"),
        ("timeout = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named(config, monkeypatch, text, cause):
    monkeypatch.delenv("NPBN_BASE_URL")
    config.write_text(text)
    with pytest.raises(WarehouseError, match=cause) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)


def test_a_named_file_must_exist(config, monkeypatch):
    monkeypatch.setenv("NPBN_CONFIG", str(config))
    with pytest.raises(WarehouseError, match="Cannot read"):
        load_settings()


def test_a_folder_that_we_may_not_enter_is_passed_over(config):
    """As with `sudo -u npbn npbn status` from one's own home."""
    user = os.geteuid()
    config.parent.chmod(0)
    try:
        os.seteuid(user or 65534)
        settings = load_settings(db="/npbn.duckdb")
    finally:
        os.seteuid(user)
        config.parent.chmod(0o700)
    assert settings.retries == 2


def test_settings_do_not_print_their_secrets(config):
    assert "hunter2" not in repr(load_settings(proxy="http://me:hunter2@127.0.0.1:9", headers={"X-Key": "hunter2"}))
