"""The pages in headless Chromium. `show` fails a test on any console message or network request."""

import seismatch
from results.cases import HOSTILE, tank_case


def assert_sound(page):
    assert page.locator("u, i, svg b, figcaption b, summary b, th b, pre b, td:first-child b").count() == 0
    assert not page.evaluate("document.documentElement.scrollWidth > innerWidth")
    assert page.evaluate("[...document.querySelectorAll('path')].every(p => p.getBBox().width < 400)")
    assert " nan" not in page.inner_text("body").lower()


def test_names_stay_text(show, line_study):
    page = show(line_study.folder.report)
    assert_sound(page)
    assert page.inner_text("#wells figcaption").startswith(f"WOPR:{HOSTILE}")
    assert {HOSTILE, "=1+$x$"} <= set(page.locator("#scalars text").all_text_contents())
    assert "<i>diverged</i>" in page.inner_text("#failures")
    assert "<u>rates" in page.inner_text("#verdict")


def test_the_slider_shows_each_layer_and_the_box_hides_well_names(show, tank_study):
    page = show(tank_study.folder.report)
    assert_sound(page)
    picture, seen = page.locator("#fields figure svg svg").nth(2), set()
    for frame in range(4):
        page.locator("#fields input[type=range]").fill(str(frame))
        seen.add(picture.screenshot())
    assert len(seen) == 4 and page.inner_text("#fields output") == "layer 3"
    name = page.locator("#fields text.well").first
    assert name.is_visible() and name.text_content() == HOSTILE
    page.uncheck("#fields .names")
    assert not name.is_visible()
    page.set_viewport_size({"width": 400, "height": 800})
    assert_sound(page)


def test_a_comparison_links_to_its_studies(show, tmp_path):
    case = tank_case(variants={HOSTILE: {"residual.use": "slope"}})
    result = seismatch.compare(case, out=tmp_path, overrides={"updater.steps": 1})
    page = show(result.page)
    assert_sound(page)
    link = page.get_by_role("link", name=HOSTILE).evaluate("link => link.href")
    assert link == result.studies[HOSTILE].folder.report.as_uri()
    assert page.locator(".maps figcaption").all_inner_texts() == ["(truth)", "base", HOSTILE]


def test_a_forecast(show, line_study, tmp_path):
    page = show(seismatch.forecast(line_study, out=tmp_path, overrides={"simulator.months": 24}).page)
    assert_sound(page)
    assert page.inner_text("figcaption").strip() == f"WOPR:{HOSTILE}"
    assert "P10 is the low value" in page.inner_text("main")
