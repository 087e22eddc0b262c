import io
import os
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import sync_playwright
from rich.console import Console

import unlid
from tests.planted import OPTIONS, PatchWatcher, scene
from tests.planted_text import sentiment
from unlid.explanation.image.pictures import Backdrop
from unlid.report.blocks import Column, Range, Report, Section, Table
from unlid.report.numbers import number, percent, rounded_percent
from unlid.report.terminal import to_terminal

MARKUP = "<img src=x onerror=document.title=1>[bold]$\\x$\x1b[2J"


@pytest.fixture(scope="module")
def marked_up():
    labels = ["plain", MARKUP, "b" * 90]
    return unlid.explain(scene(), PatchWatcher(), against=2, **OPTIONS | {"labels": labels})


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not path and not os.environ.get("CI"):
        pytest.skip("there is no Chromium on PATH")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


def opened(browser, result, folder, **settings):
    page, requests = browser.new_page(**settings), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(result.save(folder / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    return page


def test_the_page_reads_without_javascript_or_a_network(browser, explained, tmp_path):
    page = opened(browser, explained, tmp_path, java_script_enabled=False)
    assert page.inner_text("h1").startswith("The model says “striped”")
    assert page.locator(".gallery img").first.bounding_box()["y"] < 400
    assert page.locator("svg:visible").count() == 2  # The charts of the indices are folded away.
    rows = page.locator("section:has(h2:text('each region')) tbody tr").all_inner_texts()
    for row, region in zip(rows, explained.features, strict=True):
        assert rounded_percent(region.probability) in row.split()


@pytest.mark.parametrize("width", [360, 900, 1280])
def test_nothing_overflows_and_markup_stays_text(browser, marked_up, tmp_path, width):
    page = opened(browser, marked_up, tmp_path, viewport={"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 1)")
    assert "<img src=x" in page.inner_text("h1")


@pytest.mark.parametrize("width", [360, 1280])
def test_a_text_is_shown_as_typed(browser, tmp_path, width):
    text = f"לא רע  She is\n\n\tnot bad {MARKUP[:-4]} &amp; 很好 👩‍👩‍👧 {'long' * 40}"
    result = unlid.explain(text=text, model=sentiment, swap=["She", MARKUP[:-4]])
    page = opened(browser, result, tmp_path, viewport={"width": width, "height": 800})
    assert page.locator(".passage").first.inner_text() == text
    assert page.locator(".passage .outlined").first.inner_text() == "not bad"
    assert page.evaluate("[document.images.length, document.documentElement.scrollWidth]") == [
        0,
        width,
    ]
    assert Image.open(result.save(tmp_path / "a.png")).size == (1920, 1080)


@pytest.mark.parametrize("width", [360, 1000])
def test_an_audit_fits_and_its_names_stay_text(browser, tmp_path, width):
    generator = np.random.default_rng(0)
    score, names = generator.random(3000), [MARKUP, "b" * 90, "c"]
    frame = pd.DataFrame({MARKUP: generator.choice(names, 3000), "s": score})
    frame["y"] = generator.random(3000) < score * (frame[MARKUP] != MARKUP)
    result = unlid.audit(frame, group=MARKUP, score="s", threshold=0.5, outcome="y", slices=True)
    page = opened(browser, result, tmp_path, viewport={"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("[document.images.length, document.documentElement.scrollWidth]") == [
        0,
        width,
    ]
    assert page.locator("svg:visible").count() == 6


def test_dark_mode_is_dark_on_a_screen_and_light_in_print(browser, explained, tmp_path):
    page = opened(browser, explained, tmp_path, color_scheme="dark")

    def brightness():
        return np.median(Image.open(io.BytesIO(page.screenshot())).convert("L"))

    assert brightness() < 40
    page.emulate_media(media="print")
    assert brightness() > 215


def test_a_notebook_keeps_its_own_styles(browser, explained):
    page = browser.new_page()
    page.set_content(f"<h1>Mine</h1>{explained._repr_html_()}")
    sizes = page.evaluate(
        "[...document.querySelectorAll('h1')].map(h => getComputedStyle(h).fontSize)"
    )
    assert sizes == ["32px", "31px"]


def test_the_terminal_shows_markup_and_obeys_none(marked_up):
    console = Console(file=io.StringIO(), width=200)
    console.print(marked_up)
    assert "[bold]" in console.file.getvalue()
    assert "\x1b" not in console.file.getvalue()


def test_a_slide_is_drawn_whatever_the_labels_and_the_users_settings(marked_up, tmp_path):
    first = marked_up.save(tmp_path / "a.png").read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "red"}):
        assert marked_up.save(tmp_path / "a.png").read_bytes() == first
        assert matplotlib.rcParams["text.usetex"]
    assert Image.open(tmp_path / "a.png").size == (1920, 1080)


def test_regions_are_laid_where_they_lie_in_the_whole_photo():
    right = np.zeros((50, 50), dtype=bool)
    right[:, 25:] = True
    backdrop = Backdrop(Image.new("RGB", (400, 200), "grey"), (0.25, 0, 0.75, 1))
    row = np.asarray(backdrop.regions([right, ~right], [1, -1]), int)[10]
    blueness = row[:, 2] - row[:, 0]
    for tinted, span in ((blueness > 50, (0.5, 0.75)), (blueness < -50, (0.25, 0.5))):
        assert np.flatnonzero(tinted)[[0, -1]] / len(row) == pytest.approx(span, abs=0.01)


@given(st.floats(1.1e-5, 1), st.floats(1e-30, 1e30))
def test_printed_numbers_are_within_a_thousandth(share, ratio):
    assert float(percent(share).strip(">%")) == pytest.approx(share * 100, rel=1e-3)
    assert float(number(ratio).replace(",", "")) == pytest.approx(ratio, rel=1e-3)


@pytest.mark.parametrize(
    ("interval", "shown"),
    [("2 to 6", ["2–6"]), ("−6 to 1", ["−6 to 1"]), ("−6 to −1", ["−6 to −1"]), ("", [])],
)
def test_the_terminal_keeps_to_in_an_interval_that_starts_below_zero(interval, shown):
    table = Table([Column("Gap", [Range("0.5", interval)])])
    console = Console(file=io.StringIO())
    console.print(to_terminal(Report("", "A gap.", [], [], [Section("", [table])])))
    lines = [line.strip() for line in console.file.getvalue().splitlines()]
    assert lines[lines.index("0.5") + 1 :] == shown
