"""A grid: every combination of the factors' levels and the baseline's values."""

import math
from itertools import combinations, product

from knobwise.designs.pairs import check_apart
from knobwise.designs.study import Combination, Factors, StudyDesign, check_size
from knobwise.search_spaces.study import Study


class Grid(StudyDesign):
    def read(self, study: Study) -> None:
        check_size(study, math.prod(len(levels) + 1 for levels in study.factors.values()))
        for pair in combinations(study.factors, 2):
            check_apart(study, pair, ("design",), "Make them one factor with named levels.")

    def levels(self, factors: Factors) -> list[Combination]:
        """Those that change the fewest factors come first."""
        return [
            dict(zip(names, levels, strict=True))
            for count in range(1, len(factors) + 1)
            for names in combinations(factors, count)
            for levels in product(*(factors[name] for name in names))
        ]
