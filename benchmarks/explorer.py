"""The explorer in Chromium: from the click or key press to the frame that shows the answer."""

import secrets
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.table import Row
from tests.support.explorer import chromium, import_seasons, running_explorer
from tests.support.nba_seasons import generated_season

LIMIT_SECONDS = 0.1
REPEATS = 15
SEASONS = [f"{year}-{year - 1999:02}" for year in range(2014, 2022)]

# A task queued from an animation frame runs once that frame is painted.
STOPWATCH = """() => {
  let start;
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, (event) => (start = event.timeStamp), true);
  window.nextUpdate = () => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
}"""


def measure() -> Iterator[Row]:
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "npbn.duckdb"
        db.with_name("npbn.toml").write_text("[studies.other]")  # the explorer reads only the paper's in advance
        import_seasons(db, *(generated_season(name, n_players=500, seed=secrets.randbits(32)) for name in SEASONS))
        with running_explorer(db) as address, chromium() as browser:
            page = browser.new_page(viewport={"width": 1366, "height": 768})

            def click_slider(number: int) -> None:
                page.click("#slider-OFFRTG", position={"x": rng.uniform(20, 80) + 100 * (number % 2), "y": 12})

            def enter_range(_: int) -> None:
                page.fill("#field-OFFRTG", f"{rng.uniform(105, 112):.3f}..")
                page.keyboard.press("Enter")

            def next_season(_: int) -> None:
                page.press("#season", "ArrowDown")

            jobs = [
                ("click a slider", "", click_slider, REPEATS),
                ("enter a third range", "?MIN=20..30&AGE=..28", enter_range, REPEATS),
                ("load a player", "", lambda _: page.press("#player", "ArrowDown"), REPEATS),
                ("switch the season", "?MIN=26", next_season, len(SEASONS) - 1),
                ("switch to a season not yet in memory", "?study=other&MIN=26", next_season, len(SEASONS) - 1),
            ]
            for job, query, act, repeats in jobs:
                page.goto(address + query, wait_until="networkidle")
                yield Row(f"Explorer, to drawn: {job}", _median_update(page, act, repeats), "limit", LIMIT_SECONDS, 1)


def _median_update(page: Page, act: Callable[[int], None], repeats: int) -> float:
    page.evaluate(STOPWATCH)
    times = []
    for number in range(repeats):
        page.evaluate("() => { window.update = nextUpdate() }")
        act(number)
        times.append(page.evaluate("window.update"))
        # Let the network's picture arrive, as it would while a person reads.
        page.evaluate("document.querySelector('img').decode()")
    return statistics.median(times)
