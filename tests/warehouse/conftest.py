import pytest

from warehouse.settings import load_settings


@pytest.fixture(scope="session")
def demo_db(tmp_path_factory):
    """A warehouse that holds the demo's season. Copy it before changing it."""
    from warehouse.offline import demo

    db = tmp_path_factory.mktemp("demo") / "demo.duckdb"
    assert demo(load_settings(db=db)).errors == []
    return db
