"""The importance of each driver in each model family, and how far the families agree."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np

from plantrc.dataset.selection import list_names

Agreement = Literal["all", "some", "none"]

FAMILY_TITLES = {"ridge": "Ridge", "random_forest": "Random forest", "xgboost": "XGBoost", "svm": "SVM"}
_FEWEST_TO_CORRELATE = 3
_MOST_MEMBERS_NAMED = 3


@dataclass(frozen=True)
class Importance:
    """How much one family's held-out error rises when a driver is shuffled, with a 95 % interval."""

    importance: float
    ci: tuple[float, float]
    rank: int
    matters: bool


@dataclass(frozen=True)
class Driver:
    """A column, or several that move together and are shuffled together."""

    members: tuple[str, ...]
    families: dict[str, Importance]
    agreement: Agreement

    @property
    def name(self) -> str:
        return " + ".join(self.members)

    @property
    def label_parts(self) -> list[str]:
        """The name in pieces, one for each member; of a large group, the first and a count."""
        first, *others = self.members
        if len(self.members) > _MOST_MEMBERS_NAMED:
            return [first, f"+ {len(others)} more"]
        return [first, *(f"+ {name}" for name in others)]


@dataclass(frozen=True)
class Family:
    """`error` is the held-out error with nothing shuffled. Only a family that `predicts` has a say."""

    error: float
    predicts: bool


@dataclass(frozen=True)
class Subject:
    """What is explained, in words. `measure` names the error, and `block` the unit that is held out."""

    source: str
    target: str
    measure: str
    block: str
    method: str
    simulated: bool = False
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Explanation:
    """`drivers` come in order of their mean importance."""

    subject: Subject
    n_blocks: int
    families: dict[str, Family]
    drivers: tuple[Driver, ...]

    @property
    def voters(self) -> list[str]:
        return [name for name, family in self.families.items() if family.predicts]

    @property
    def agreed(self) -> list[str]:
        return [driver.name for driver in self.drivers if driver.agreement == "all"]

    def ranking(self, family: str) -> list[str]:
        return [driver.name for driver in sorted(self.drivers, key=lambda each: each.families[family].rank)]

    @property
    def rank_correlation(self) -> float | None:
        """Spearman's, averaged over pairs of families. The drivers that do not matter to one tie for last."""
        if len(self.drivers) < _FEWEST_TO_CORRELATE:
            return None
        from scipy.stats import spearmanr  # slow to import

        scores = ([driver.families[family] for driver in self.drivers] for family in self.voters)
        values = ([score.importance * score.matters for score in each] for each in scores)
        pairs = [spearmanr(*pair).statistic for pair in combinations(filter(np.ptp, values), 2)]
        return float(np.mean(pairs)) if pairs else None

    def findings(self) -> list[str]:
        """The result in a few sentences."""
        if not self.voters:
            return [f"No family predicts {self.subject.target}, so there is nothing to explain."]
        lines = [
            f"Every family that predicts relies on: {', '.join(self._labels('all'))}."
            if self.agreed
            else "No driver matters to several families and to all that predict, so there is no finding."
        ]
        if disputed := self._labels("some"):
            lines.append(f"Shown in some families only, and so no finding: {list_names(disputed)}.")
        if len(self.drivers) == 1 and len(self.drivers[0].members) > 1:
            lines.append("All columns move together; a higher --group-above may tell them apart.")
        if idle := [FAMILY_TITLES[name] for name in self.families if name not in self.voters]:
            lines.append(f"No better than the mean, and so left out of the agreement: {', '.join(idle)}.")
        if (correlation := self.rank_correlation) is not None:
            lines.append(f"The families' rankings correlate at {correlation:.2f} (1 is the same order).")
        return lines

    def _labels(self, agreement: Agreement) -> list[str]:
        return [" ".join(driver.label_parts) for driver in self.drivers if driver.agreement == agreement]

    def to_json(self) -> dict[str, Any]:
        return {
            "target": self.subject.target,
            "simulated": self.subject.simulated,
            "measure": self.subject.measure,
            "method": self.subject.method,
            "blocks": self.n_blocks,
            "families": {
                name: vars(family) | {"ranking": self.ranking(name)} for name, family in self.families.items()
            },
            "drivers": [
                {
                    "name": driver.name,
                    "members": driver.members,
                    "agreement": driver.agreement,
                    "families": {name: vars(score) for name, score in driver.families.items()},
                }
                for driver in self.drivers
            ],
            "agreement": {"drivers": self.agreed, "rank_correlation": self.rank_correlation},
            "notices": self.subject.notices,
        }
