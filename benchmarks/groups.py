"""Which runs make up each table of the search's benchmark."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

import datasets
import measures
import peers
import problems
from problems import Setting

import pyhybridadmg as ha

GROUPS = ("study", "other", "networks", "seeds", "threads", "peers", "sparse", "large")
"""In the order of a full run, which leaves the slowest to the end."""
SIMULATED = {
    "study": [
        Setting("study", p, 10_000, graphs)
        for p, graphs in {5: 100, 10: 100, 15: 50, 20: 50, 30: 30}.items()
    ],
    "sparse": [Setting("sparse", 100, 2000, 10)],
    "large": [Setting("sparse", 500, 2000, 10), Setting("sparse", 1000, 2000, 10)],
    "other": [
        Setting(family, 30, 2000, 30)
        for family in ("hidden", "hubs", "weak", "heavy_tails", "near_singular")
    ],
}
THREADS = [
    Setting("study", 10, 10_000, 30),
    Setting("study", 20, 10_000, 10),
    Setting("study", 30, 10_000, 5),
    Setting("sparse", 100, 2000, 5),
]
PEERS = {
    "turnbull": "Turnbull's R code",
    "greedy_baps": "greedyBAPs",
    "pcalg": "pcalg's FCI",
    "causal_learn": "causal-learn's FCI",
    "dcd": "DCD",
    "relcadilac": "Relcadilac",
}
BUDGETS = {
    # DCD and Relcadilac work on the rows, so fewer rows give them a chance to finish.
    Setting("study", 5, 1000, 3): {"dcd": (3, 40), "relcadilac": (2, 30)},
    Setting("study", 5, 10_000, 5): {
        "turnbull": (5, 30),
        "greedy_baps": (5, 30),
        "pcalg": (3, 30),
        "causal_learn": (3, 30),
    },
    Setting("study", 10, 10_000, 10): {
        "turnbull": (10, 30),
        "greedy_baps": (5, 30),
        "pcalg": (5, 30),
        "causal_learn": (5, 30),
        "dcd": (1, 60),
        "relcadilac": (1, 60),
    },
    Setting("study", 20, 10_000, 3): {
        "turnbull": (2, 120),
        "pcalg": (3, 30),
        "causal_learn": (3, 30),
    },
    Setting("study", 30, 10_000, 10): {"pcalg": (10, 60), "causal_learn": (2, 30)},
}
"""How many of a setting's graphs each peer gets, and its cap in seconds on each."""
SEEDS = 10
KEY = ("table", "family", "p", "n", "search", "draw")


class Job(NamedTuple):
    """One run: the fields that identify it, and the call that measures it."""

    key: dict[str, object]
    measure: Callable[[], dict[str, float]]


@dataclass(frozen=True)
class Plan:
    """The command's options, which turn the name of a group or a setting into jobs."""

    methods: tuple[str, ...]
    efforts: tuple[float, ...]
    penalty: str | None
    n_jobs: int | None
    chosen_peers: tuple[str, ...]
    peer_graphs: int | None
    cap: float | None
    graphs: int | None
    seed: int
    data: Path

    def jobs(self, name: str) -> Iterator[Job]:
        """Return the jobs of a group, a setting or a table's file; ValueError for anything else."""
        if name in SIMULATED:
            return self._simulated("other" if name == "other" else "sizes", SIMULATED[name])
        if name == "networks":
            sizes = {key: round(0.8 * len(net.graph.nodes)) for key, net in self._networks.items()}
            return self._simulated(name, [Setting(key, p, 5000, 10) for key, p in sizes.items()])
        if name == "seeds":
            return self._seeds(datasets.tables(self.data))
        if name == "threads":
            return self._threads()
        if name == "peers":
            return self._peers()
        if Path(name).is_file():
            return self._seeds({name: ha.load(name)})
        setting = Setting.parse(name)
        if setting.family not in self._families:
            raise ValueError(f"The families are {', '.join(self._families)}.")
        if self.peer_graphs or self.chosen_peers:
            return self._beside_peers(setting, dict.fromkeys(self.peers, (5, 300)))
        return self._simulated("settings", [setting])

    @cached_property
    def peers(self) -> list[str]:
        """The peers that are wanted and installed."""
        return [peer for peer in self.chosen_peers or PEERS if peers.installed(peer)]

    @cached_property
    def _networks(self):
        return datasets.networks(self.data)

    @cached_property
    def _families(self):
        margins = {name: partial(problems.margin, net) for name, net in self._networks.items()}
        return problems.FAMILIES | margins

    def _searches(self):
        """Return `learn`'s options for each of our searches, under a name that shows them all."""
        searches = {}
        for method in self.methods:
            for effort in self.efforts if method == "tempered" else [1.0]:
                given = {"effort": None if effort == 1 else effort}
                given |= {"penalty": self.penalty, "n_jobs": self.n_jobs}
                given = {key: value for key, value in given.items() if value is not None}
                name = ", ".join([method, *(f"{key} {value}" for key, value in given.items())])
                searches[name] = {"method": method, **given}
        return searches

    def _ours(self, measure):
        return {name: partial(measure, **options) for name, options in self._searches().items()}

    def _run(self, table, setting, searches, counts=None):
        """Yield jobs graph by graph, so that the times in a ratio are taken close together."""
        for number in range(min(setting.graphs, self.graphs or setting.graphs)):
            case = cache(partial(setting.case, self.seed, number, self._families))
            for name, search in searches.items():
                if number < (counts or {}).get(name, setting.graphs):
                    key = _key(table, *setting[:3], name, f"{self.seed}/{number}")
                    yield Job(key, lambda search=search, case=case: search(case()))

    def _simulated(self, table, settings):
        for setting in settings:
            measure = measures.ours_with_memory if setting.p >= 100 else measures.ours
            if table == "sizes" and setting.p <= 10:
                measure = measures.ours_and_longer
            yield from self._run(table, setting, self._ours(measure))

    def _threads(self):
        searches = {}
        for n_jobs in (1, 2):
            searches |= replace(self, n_jobs=n_jobs)._ours(measures.ours)
        for setting in THREADS:
            yield from self._run("threads", setting, searches)

    def _peers(self):
        for setting, offered in BUDGETS.items():
            # Our versions of the two published searches are quick enough on small graphs.
            methods = (*self.methods, "hybrid", "greedy") if setting.p <= 10 else self.methods
            budgets = {peer: offered[peer] for peer in self.peers if peer in offered}
            setting = setting._replace(graphs=max(setting.graphs, self.peer_graphs or 0))
            yield from replace(self, methods=methods)._beside_peers(setting, budgets)

    def _beside_peers(self, setting, budgets):
        searches, counts = self._ours(measures.ours_as_pag), {}
        for peer, (graphs, cap) in budgets.items():
            searches[PEERS[peer]] = partial(measures.peer, name=peer, cap=self.cap or cap)
            counts[PEERS[peer]] = graphs if self.peer_graphs is None else self.peer_graphs
        return self._run("peers", setting, searches, counts)

    def _seeds(self, tables):
        for table, data in tables.items():
            for name, options in self._searches().items():
                for seed in range(self.seed, self.seed + min(SEEDS, self.graphs or SEEDS)):
                    measure = partial(
                        measures.real, data, seed=seed, **{"penalty": "bic"} | options
                    )
                    yield Job(_key("seeds", table, data.p, int(data.n), name, str(seed)), measure)


def _key(*values):
    return dict(zip(KEY, values, strict=True))
