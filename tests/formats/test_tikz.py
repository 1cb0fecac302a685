import html
import re
import shutil
import subprocess

import numpy as np
import pytest

import pyhybridadmg as ha

NAMES = [r"\input{secret}", "50% & #1", "a_b^c~$x$", "} <é> {", "a--b", "long_name_of_gdp [t-1]"]


@pytest.fixture
def typeset(tmp_path):
    """Run TeX on a picture, and return the centre of each word in the PDF."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex or pdftotext is not installed")

    def words(thing, **options):
        thing.plot(tmp_path / "graph.tex", **options)
        (tmp_path / "paper.tex").write_text(
            r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,tikz}"
            r"\pagestyle{empty}\begin{document}\input{graph}\end{document}"
        )
        for command in (
            "pdflatex -halt-on-error paper",
            "pdftotext -bbox paper.pdf",
        ):
            subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True, input="")
        found = re.findall(
            r"<word (.*?)>(.*?)</word>", (tmp_path / "paper.html").read_text("utf-8")
        )
        boxes = {word: np.array(re.findall(r'"(.*?)"', box), float) for box, word in found}
        return {html.unescape(word): (box[:2] + box[2:]) / 2 for word, box in boxes.items()}

    return words


def test_tex_prints_names_as_they_stand(typeset):
    graph = ha.ADMG(NAMES, [(NAMES[0], "->", NAMES[1]), (NAMES[1], "<->", NAMES[5])])
    words = typeset(graph.to_pag(), title="100% {sure}", layout=[[name] for name in NAMES])
    assert {*" ".join(NAMES).split(), "100%", "{sure}"} <= set(words)


def test_tex_puts_nodes_and_labels_where_the_picture_does(typeset):
    graph = ha.ADMG.parse("a -> b -> c -> d; a -> d; b <-> d; a <-> c")
    fit = ha.fit(graph, ha.random_model(graph, seed=1).sample(300))
    words = typeset(fit, key=False)
    drawn = {t.get_text(): np.array(t.get_position()) for t in fit.plot(key=False).axes[0].texts}
    assert len(drawn) == 10
    for text, point in drawn.items():
        moved = (words[text] - words["a"]) * [1, -1]
        assert moved == pytest.approx(point - drawn["a"], abs=7)


def test_each_mark_is_at_its_own_end():
    text = ha.PAG.parse("a o-> b <-> c -> d").to_tikz()
    edges = re.findall(r"\\draw\[link, (\S+), .*?\(n(\d)\).*\(n(\d)\);", text)
    assert edges == [("{ring}-{head}", *"12"), ("{head}-{head}", *"23"), ("-{head}", *"34")]
