import json
import pickle

import numpy as np
import pandas as pd
import pytest

from pyhybridadmg import ADMG, KnowledgeError
from pyhybridadmg.graphs.knowledge import Knowledge, resolve

FILE = """/knowledge
addtemporal

1* age sex
2  bmi bp

forbiddirect
bp bmi

requiredirect
age bmi
"""
SAME = Knowledge(
    tiers=[["sex", "age"], ["bmi", "bp"]],
    forbidden="bp -> bmi; age -> sex -> age",
    required="age -> bmi",
)


def open_states(knowledge):
    states = {"": "a; b", "->": "a -> b", "<-": "a <- b", "<->": "a <-> b"}
    return {state for state, text in states.items() if knowledge.allows(ADMG.parse(text))}


@pytest.mark.parametrize(
    ("arguments", "states"),
    [
        ({}, {"", "->", "<-", "<->"}),
        ({"forbidden": "a -> b"}, {"", "<-", "<->"}),
        ({"forbidden": "b <-> a"}, {"", "->", "<-"}),
        ({"forbidden": "a -> b; b -> a"}, {"", "<->"}),
        ({"forbidden": "b -- a"}, {""}),
        ({"forbidden": "a -> b; b -> a; a <-> b"}, {""}),
        ({"required": "b -> a"}, {"<-"}),
        ({"required": "b <-> a", "tiers": ["a", "b"]}, {"<->"}),
        ({"tiers": [["a"], ["b"]]}, {"", "->", "<->"}),
        ({"tiers": [["a", "b"]]}, {"", "->", "<-", "<->"}),
    ],
)
def test_states_left_open_to_a_pair(arguments, states):
    assert open_states(Knowledge(**arguments)) == states


def test_tiers_forbid_indirect_backward_causes():
    known = Knowledge(tiers=[["a"], ["b"]])
    assert not known.allows(ADMG.parse("b -> m -> n -> a"))
    assert known.allows(ADMG.parse("b -> m; n -> a; m <-> n"))


def test_edges_can_be_given_in_many_shapes():
    text = Knowledge(forbidden="a -> b; c <-> a")
    assert text == Knowledge(forbidden=[("a", "b"), ("a", "<->", "c")])
    assert text == Knowledge(forbidden=["b <- a", ("c", "<->", "a"), ["b", "<-", "a"]])
    assert text == Knowledge(forbidden=ADMG.parse("a -> b; a <-> c"))
    assert Knowledge(tiers=[pd.Index([1, 2]), np.array(["x"])]).tiers == (("1", "2"), ("x",))


def test_knowledge_survives_json_pickle_and_repr():
    assert Knowledge(**json.loads(json.dumps(SAME.to_dict()))) == SAME
    assert pickle.loads(pickle.dumps(SAME)) == SAME
    assert eval(repr(SAME)) == SAME


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"required": "a -> b", "forbidden": "a -> b"}, "a -> b is required, but a -> b"),
        ({"required": "b -> a", "forbidden": "a -- b"}, "a -- b is forbidden"),
        ({"required": "b <-> a", "forbidden": "a <-> b"}, "a <-> b is forbidden"),
        ({"required": "a -> b -> c -> a"}, "cycle"),
        ({"required": "a -> b -> a"}, "cannot all hold"),
        ({"required": "a -> b; a <-> b"}, "one edge to a pair"),
        ({"required": "b -> m -> a", "tiers": ["a", "b"]}, "'b' a cause of 'a'"),
        ({"required": "a -- b"}, "takes only"),
        ({"forbidden": "a o-> b"}, "takes only"),
        ({"forbidden": "a -> a"}, "loop"),
        ({"forbidden": "a b"}, "no edge"),
        ({"forbidden": ("a", "b")}, "no edge"),
        ({"forbidden": "a => b"}, "not an arrow"),
        ({"required": 3}, "no edge"),
        ({"tiers": [["a"], ["b", "a"]]}, "more than one tier"),
        ({"tiers": "ab"}, "list of lists"),
        ({"tiers": {"a": 1, "b": 2}}, "list of lists"),
    ],
)
def test_contradictions_and_slips_are_refused(arguments, message):
    with pytest.raises(KnowledgeError, match=message):
        Knowledge(**arguments)


def test_an_unknown_name_is_refused_with_a_hint():
    with pytest.raises(KnowledgeError, match=r"'BMI'\. Did you mean 'bmi'"):
        resolve(Knowledge(forbidden="age -> BMI"), ["age", "bmi"])


@pytest.mark.parametrize(
    "raw",
    [
        FILE.encode(),
        FILE.replace("\n", " \r\n").encode("utf-8-sig"),
        FILE.replace(" ", "\t").encode("utf-16"),
        FILE.replace("/knowledge", "// a note").replace("forbid", "FORBID").encode(),
        b"/knowledge comma\naddtemporal\n9 bp, bmi\n0* age,sex\nforbiddirect\nbp, bmi\n"
        b"requiredgroup\nage\nbmi\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(raw, tmp_path):
    (tmp_path / "known.txt").write_bytes(raw)
    assert Knowledge.read(tmp_path / "known.txt") == SAME


def test_a_minus_forbids_skipping_a_tier_and_quotes_keep_spaces(tmp_path):
    (tmp_path / "known.txt").write_text('addtemporal\n1- "a b"\n2 c\n3 d\nforbiddengroup\nc\nd e')
    assert Knowledge.read(tmp_path / "known.txt") == Knowledge(
        ["a b", "c", "d"], "a b -> d; c -> d; c -> e"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no heading"),
        ("name,tier\na,1", "Line 1 .* heading"),
        ("addtemporal\na b", "Line 2 .* its number"),
        ("forbiddirect\nblood pressure age", "Line 2 .* double quotes"),
        ("forbiddirect\na b\nrequiredirekt\na c", "Line 3"),
        ("forbiddengroup\na b", "line of effects"),
        ("addtemporal\n1 a\n2 b\nrequiredirect\nb a", "earlier tier"),
    ],
)
def test_a_faulty_file_is_refused_by_line(text, message, tmp_path):
    (tmp_path / "known.txt").write_text(text)
    with pytest.raises(KnowledgeError, match=f"known.txt.*{message}"):
        Knowledge.read(tmp_path / "known.txt")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(KnowledgeError, match="absent"):
        resolve(tmp_path / "absent.txt", ["a"])


@pytest.mark.parametrize(("name", "starred"), [("airfoil", {1}), ("cites", set())])
def test_published_files_match_their_tables_of_tiers(name, starred, shared):
    table = pd.read_csv(shared / "data" / name / "tiers.csv")
    allowed = resolve(shared / "data" / name / "knowledge.txt", list(table.name))
    tiers = table.tier.tolist()
    expected = [[a < b or (a == b and a not in starred) for b in tiers] for a in tiers]
    assert (allowed.directed == expected & ~np.eye(len(tiers), dtype=bool)).all()
    assert allowed.bidirected.sum() == len(tiers) * (len(tiers) - 1)
