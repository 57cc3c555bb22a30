"""The explorer in Chromium: from the click or key press to the frame that shows the answer."""

import secrets
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page
from sklearn.datasets import load_breast_cancer, load_wine

from benchmarks.table import Row
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from tests.support.browsers import chromium
from tests.support.explorer import import_seasons, running_explorer
from tests.support.nba_seasons import FIRST_ID, generated_season

LIMIT_SECONDS = 0.1
REPEATS = 15
SEASONS = [f"{year}-{year - 1999:02}" for year in range(2016, 2022)]

_rng = np.random.default_rng()

# A task queued from an animation frame runs once that frame is painted.
STOPWATCH = """() => {
  let start;
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, (event) => (start = event.timeStamp), true);
  window.nextUpdate = () => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("The page did not change.")), 30000);
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
    });
    observer.observe(document.getElementById("headline"), { childList: true, characterData: true, subtree: true });
  });
}"""


Job = tuple[str, str, Callable[[int], None], int]
"""Its name, the address that it starts from, what the user does, and how often."""


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder, page = Path(name), browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(180_000)  # the first ranking may wait for the kernels to compile
        db = folder / "npbn.duckdb"
        db.with_name("npbn.toml").touch()
        import_seasons(db, *(generated_season(name, n_players=500, seed=secrets.randbits(32)) for name in SEASONS))
        sources = [[], _save_wines(folder), _save_boosted(folder)]
        for arguments, jobs in zip(
            sources, [_season_jobs(page, db), _wine_jobs(page), _boosted_jobs(page)], strict=True
        ):
            with running_explorer(db, *arguments) as address:
                for job, query, act, repeats in jobs:
                    page.goto(address + query, wait_until="networkidle")
                    page.wait_for_selector("#rows strong:not(:empty)")
                    seconds = _median_update(page, act, repeats)
                    yield Row(f"Explorer, to drawn: {job}", seconds, "limit", LIMIT_SECONDS, 1)


def _season_jobs(page: Page, db: Path) -> list[Job]:
    next_season = _pressing_down(page, "#pick-season")

    def after_a_change(number: int) -> None:
        db.touch()  # the explorer forgets the models that it has read
        next_season(number)

    return [
        ("click a slider", "", _clicking(page, "#slider-OFFRTG"), REPEATS),
        ("enter a third range", "?MIN=20..30&AGE=..28", _entering_a_range(page, "#field-OFFRTG"), REPEATS),
        ("load a player", "", _loading_rows(page), REPEATS),
        ("edit a player", f"?row={FIRST_ID}", _clicking(page, "#slider-USG"), REPEATS),
        ("switch the season", "?MIN=26", next_season, len(SEASONS) - 1),
        ("switch the season of the skills study", "?study=skills&USG=26", next_season, len(SEASONS) - 1),
        ("the first update after a retrain", "?MIN=26", after_a_change, len(SEASONS) - 1),
    ]


def _wine_jobs(page: Page) -> list[Job]:
    label = "a category and a mixture"
    return [
        (f"{label}, click a slider", "?cultivar=class_1", _clicking(page, "#slider-alcohol"), REPEATS),
        (f"{label}, enter a third range", "?hue=..1&ash=2..", _entering_a_range(page, "#field-alcohol"), REPEATS),
        (f"{label}, edit a row", "?row=0", _clicking(page, "#slider-flavanoids"), REPEATS),
        (f"{label}, change the target", "?cultivar=class_1", _pressing_down(page, "#pick-target"), 12),
    ]


def _boosted_jobs(page: Page) -> list[Job]:
    label = "15 variables, boosted"
    return [
        (f"{label}, click a slider", "?kind=benign", _clicking(page, "#slider-mean_area"), REPEATS),
        (
            f"{label}, enter a third range",
            "?mean_texture=..20&mean_symmetry=0.17..",
            _entering_a_range(page, "#field-mean_area"),
            REPEATS,
        ),
        (f"{label}, load a row", "", _loading_rows(page), REPEATS),
        (f"{label}, edit a row", "?row=0", _clicking(page, "#slider-mean_texture"), REPEATS),
    ]


def _save_boosted(folder: Path) -> list[object]:
    """14 of scikit-learn's measurements of tumours, and their kind. Returns the arguments that open them."""
    tumours = load_breast_cancer(as_frame=True)
    data = tumours.data.iloc[:, :14].rename(columns=lambda name: name.replace(" ", "_"))
    data["kind"] = tumours.target_names[tumours.target]
    data.to_parquet(folder / "tumours.parquet")
    CopulaBayesianNetwork.from_data(data, dependence="boosted").save(folder / "tumours.json")
    return [folder / "tumours.json", "--data", folder / "tumours.parquet", "--target", "mean_concavity"]


def _save_wines(folder: Path) -> list[object]:
    """scikit-learn's wines with their cultivar, as a mixture of eight. Returns the arguments that open them."""
    wines = load_wine(as_frame=True)
    data = wines.data.assign(cultivar=wines.target_names[wines.target])
    data.to_parquet(folder / "wines.parquet")
    graph = NonparanormalHillClimb(n_bootstraps=0, show_progress=False).fit(data).causal_graph_
    CopulaBayesianNetwork(graph).fit(data, n_components=8).save(folder / "wines.json")
    return [folder / "wines.json", "--data", folder / "wines.parquet", "--target", "alcohol"]


def _clicking(page: Page, slider: str) -> Callable[[int], None]:
    def click(_: int) -> None:
        # A click on the thumb changes nothing, so each one lands in the other half.
        width, share = page.locator(slider).evaluate("s => [s.offsetWidth, (s.value - s.min) / (s.max - s.min)]")
        page.click(slider, position={"x": width * (_rng.uniform(0.2, 0.4) + 0.4 * (share < 0.5)), "y": 12})

    return click


def _entering_a_range(page: Page, field: str) -> Callable[[int], None]:
    def enter(number: int) -> None:
        page.fill(field, f"q{_rng.uniform(20, 40) + 30 * (number % 2):.3f}..")
        page.keyboard.press("Enter")

    return enter


def _loading_rows(page: Page) -> Callable[[int], None]:
    return lambda number: page.locator("#rows:not(.is-behind) [data-row]").nth(number % 10).click()


def _pressing_down(page: Page, picker: str) -> Callable[[int], None]:
    return lambda _: page.press(picker, "ArrowDown")


def _median_update(page: Page, act: Callable[[int], None], repeats: int) -> float:
    page.evaluate(STOPWATCH)
    times = []
    for number in range(repeats):
        page.evaluate("() => { window.update = nextUpdate() }")
        act(number)
        times.append(page.evaluate("window.update"))
    return statistics.median(times)
