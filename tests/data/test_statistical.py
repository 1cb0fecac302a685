"""What the files of R, SPSS, SAS and Stata declare. R and haven write them."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from pyhybridadmg import DataError, load

SCRIPT = """
if (!requireNamespace("haven", quietly = TRUE)) quit(status = 9)
library(haven); set.seed(1)
d <- data.frame(x = round(rnorm(40), 2), item = as.numeric(rep(1:5, 8)))
gaps <- d; gaps$item[3:4] <- NA; write.csv(gaps, "expected.csv", row.names = FALSE)
ends <- c(never = 1, always = 5)
s <- d; s$item[3:4] <- c(-99, 4.5)
s$item <- labelled_spss(s$item, ends, na_values = -99, na_range = c(4.4, 4.6))
write_sav(s, "coded.sav"); write_sav(s, "coded.zsav", compress = "zsav")
saveRDS(read_sav("coded.sav", user_na = TRUE), "coded.rds")
s <- d; s$item[3:4] <- tagged_na("a", "b")
s$item <- labelled(s$item, c(ends, refused = tagged_na("a"))); write_dta(s, "coded.dta")
s$item <- labelled(gaps$item, c(low = 1, low = 2, mid = 3, high = 4, high = 5))
write_dta(s, "repeated.dta")
write_xpt(gaps, "gaps.xpt"); suppressWarnings(write_sas(gaps, "gaps.sas7bdat"))
s <- gaps; s$x <- scale(s$x, FALSE, FALSE); saveRDS(s, "scaled.rds")
f <- function(a, ...) a + 1; g <- compiler::cmpfun(f); model <- lm(x ~ item, d)
save(f, g, gaps, model, file = "session.RData")
s <- gaps; s$day <- as.Date("2020-01-01") + c(NA, 2:40)^2; s$at <- as.POSIXct(s$day)
saveRDS(s, "dates.rds"); write_sav(s, "dates.sav"); write_dta(s, "dates.dta")
write_xpt(s, "dates.xpt")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("haven")
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    (folder / "write.R").write_text(SCRIPT)
    status = subprocess.run(["Rscript", "write.R"], cwd=folder, check=False).returncode
    if status == 9:
        pytest.skip("haven is not installed")
    assert status == 0
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *(f"coded.{ending}" for ending in ("sav", "zsav", "rds", "dta")),
        *("repeated.dta", "gaps.xpt", "gaps.sas7bdat", "scaled.rds", "session.RData"),
    ],
)
def test_the_numbers_with_declared_codes_missing(folder, name):
    dataset = load(folder / name)
    assert dataset.names == ("x", "item")
    np.testing.assert_allclose(dataset.rows, pd.read_csv(folder / "expected.csv"))


@pytest.mark.parametrize("ending", ["rds", "sav", "dta", "xpt"])
def test_dates_are_not_variables(folder, ending):
    with pytest.raises(DataError, match="'day' and 'at' hold dates, such as '2020-01-05"):
        load(folder / f"dates.{ending}")
    assert load(folder / f"dates.{ending}", exclude=["day", "at"]).missing_cells == 2


def test_labelled_levels_with_no_order_are_categories(frame, tmp_path):
    frame["area"] = [1.0, 2.0, 3.0] * 20
    labels = {"variable_value_labels": {"area": {1: "north", 2: "east", 3: "west"}}}
    pyreadstat.write_dta(frame, tmp_path / "a.dta", **labels)
    for measure in ("nominal", "ordinal"):
        path = tmp_path / f"{measure}.sav"
        pyreadstat.write_sav(frame, path, variable_measure={"area": measure}, **labels)
    for name in ("a.dta", "nominal.sav"):
        with pytest.raises(DataError, match="'area' holds text or categories, such as 'north'"):
            load(tmp_path / name)
    np.testing.assert_array_equal(load(tmp_path / "ordinal.sav").rows, frame)
