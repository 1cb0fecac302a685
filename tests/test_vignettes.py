import re

import pytest

from tests.live_r import need
from tests.printouts import assert_same_printout
from vignettes.build import FOLDER, PAGES, r_packages, rendered


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, id=page.stem, marks=[pytest.mark.r] * ("```r" in page.read_text("utf-8"))
        )
        for page in PAGES
    ],
)
def test_a_vignette_runs_and_prints_what_it_shows(page, tmp_path):
    text = page.read_text("utf-8")
    for package in sorted(set(r_packages(text)) - {"pcalg"}):
        need(package)
    assert_same_printout(rendered(page, tmp_path), text)  # If not, run vignettes/build.py.
    for picture in re.findall(r"\]\((pictures/[^)]+)\)", text):
        assert (tmp_path / picture).is_file()
        assert (FOLDER / picture).is_file()
