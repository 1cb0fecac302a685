import re

import pytest

from tests.live_r import need
from vignettes.build import FOLDER, PAGES, r_packages, rendered


def words(text):
    """Drop the numbers, whose last digits may differ between machines."""
    return re.sub(r"-?\d[\d,.]*(e[-+]\d+)?", " ", text).split()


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
    assert words(rendered(page, tmp_path)) == words(text), "Run python vignettes/build.py."
    for picture in re.findall(r"\]\((pictures/[^)]+)\)", text):
        assert (tmp_path / picture).is_file()
        assert (FOLDER / picture).is_file()
