"""Growing trees on blocks that stay on the workers."""

from dataclasses import replace

import numpy as np

from boxwood.data.sample import Sample
from boxwood.distributed.agreement import agreed
from boxwood.distributed.frames import SpreadTable
from boxwood.distributed.gathering import finished
from boxwood.distributed.graphs import combined, later, shared
from boxwood.distributed.histograms.blocks import Choice
from boxwood.distributed.histograms.finishing import Finisher
from boxwood.distributed.histograms.grower import SummedGrower
from boxwood.distributed.histograms.sums import Question, Sums, Terms, sum_block
from boxwood.errors import BoxwoodError
from boxwood.growers.histogram.grower import can_use_histograms
from boxwood.growers.parameters import TreeParameters
from boxwood.pruning.cost_complexity import pruned_at
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.scaling import power_of_two_near
from boxwood.tree.grafting import grafted, in_level_order
from boxwood.tree.structure import Tree

MOST_TABLE_BYTES = 1 << 28
# Summing is done while all the tables still to come for a node would be smaller than this many copies of its codes.
WORTH_OF_A_MOVE = 32


class SpreadLearner:
    """Bound to one table, which it codes once however many trees it grows. `outline` is as for `SummedGrower`."""

    def __init__(
        self, table: SpreadTable, outline: Sample, settings: TreeParameters, alpha: float, is_forest: bool
    ) -> None:
        self.table, self.settings, self.alpha = table, settings, alpha
        survey, is_coarse = table.survey, is_forest and can_use_histograms(outline, settings)
        agreement = later(agreed, table.sample(), shared(survey), table.n_rows, settings.max_bins, is_forest, is_coarse)
        schema, self.bins, self.screening = agreement.compute()
        self.outline = replace(outline, schema=schema)
        self.forest_edges = self.bins.bin_edges(schema) if is_coarse else None
        self.terms = Terms(
            Choice(),
            self.bins.starts,
            0 if survey.classes is None else len(survey.classes),
            settings.criterion == "poisson",
            power_of_two_near(survey.heaviest),
            power_of_two_near(float(np.abs(survey.ends).max())),
        )
        if self.terms.table_bytes > MOST_TABLE_BYTES:
            raise BoxwoodError(
                f"One node's sums would take {self.terms.table_bytes >> 20:,} MB, and the most is "
                f"{MOST_TABLE_BYTES >> 20} MB. Lower max_bins, or use fewer columns, categories or classes."
            )
        self.blocks = table.blocks(schema, self.bins)

    def grow(self, choice: Choice, seed: int | None = None) -> Tree:
        """`seed` replaces the one in the settings."""
        settings = self.settings if seed is None else replace(self.settings, seed=seed)
        outline, terms = self.outline, self.terms._replace(choice=choice)
        if choice.rates is not None:  # the weights have gone into the draw
            outline, terms = replace(outline, class_weight=None), terms._replace(weight_unit=1.0)
        grower = SummedGrower(outline, settings, self.bins, self.screening, terms, self._ask, self._is_left)
        tree, left = grower.tree(), grower.left
        if len(left):
            ranks = grower.columns["rank"].copy()
            finisher = Finisher(
                outline=outline,
                settings=settings,
                bins=self.bins,
                forest_edges=self.forest_edges,
                screening=self.screening,
                ranks=ranks,
                root_weight=grower.weight,
                value_unit=terms.value_unit,
            )
            scions = finished(self.blocks, choice, grower.routes_to_left, left, finisher, self.table.rows_per_task)
            tree = in_level_order(grafted(tree, dict(zip(left["id"].tolist(), scions, strict=True))))
        return pruned_at(tree, self.alpha) if self.alpha else tree

    def _ask(self, question: Question) -> Sums:
        asked = shared(question)
        sums: Sums = combined(Sums.plus, [later(sum_block, block, asked) for block in self.blocks]).compute()
        return sums

    def _is_left(self, counts: Floats, depths: Ints) -> Flags:
        """Best-first growth compares the gains of all nodes, so it leaves none to a worker."""
        is_small = (counts <= self.table.rows_per_task) & (self.settings.max_leaf_nodes is None)
        levels = np.minimum((self.settings.max_depth or np.inf) - depths, 60)
        to_come = (2.0**levels - 1) * self.terms.table_bytes * self.table.n_rows / self.table.rows_per_block
        return is_small & (to_come > WORTH_OF_A_MOVE * counts * self.outline.schema.width)
