import os
import shutil

import pytest

import seismatch
from results.cases import HOSTILE, SURVEYS, line_case, tank_case


@pytest.fixture(scope="session")
def line_study(tmp_path_factory):
    """Scalars only, with names that a page or a spreadsheet could take for code, and one failed member."""
    folder = tmp_path_factory.mktemp("line")
    case = line_case(folder, well=HOSTILE)
    case["parameters"] = dict(zip([HOSTILE, "=1+$x$"], case["parameters"].values(), strict=True))
    case["observations"] = {"<u>rates": case["observations"]["rates"]}
    return seismatch.run(case, folder / "study", overrides={"simulator.fails": [3]})


@pytest.fixture(scope="session")
def tank_study(tmp_path_factory):
    """A twin with three layers, a correction and a withheld survey."""
    overrides = {"simulator.well": HOSTILE, "observations.seismic.withhold": {"dates": SURVEYS[2:]}}
    case = tank_case(residual={"use": "slope"})
    return seismatch.run(case, tmp_path_factory.mktemp("tank"), overrides=overrides)


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            chromium_sandbox=os.geteuid() != 0,
            args=[*quiet, "--disable-gpu", "--disable-quic", "--no-first-run"],
        )


@pytest.fixture
def show(browser):
    """Opens a page, and fails the test if it logs anything or asks for any other resource."""
    page, troubles, opened = browser.new_page(viewport={"width": 1240, "height": 900}), [], []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("request", lambda r: r.url in opened or r.url.startswith("data:") or troubles.append(r.url))

    def show(path):
        opened.append(path.as_uri())
        page.goto(opened[-1])
        return page

    yield show
    page.close()
    assert not troubles
