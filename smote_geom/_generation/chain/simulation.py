"""A fitted table: its chain, the plan of each call, and new cells in the table's own dtypes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._io import SUBSET_ROWS, Column, ColumnTable, DenseTable, LabelStorage, Table, Target
from ..._rows import Disguise, RowRules, StandIns
from ..._utils import (
    Array,
    Container,
    SavedCompactly,
    Workers,
    blocks,
    cached_property,
    shifted,
    spread_positions,
)
from ..streams import uniforms
from .chain import Chain
from .conditions import Condition, Given, read_given
from .new_cells import Lead, NewCells
from .real_cells import TIME_DECIMALS, RealCells

_BLOCK_CELLS, _BLOCK_ROWS = 2**20, 2**14
_KEPT_CHAINS = 4


@dataclass(frozen=True)
class ChainPlan:
    chain: Chain
    condition: Condition | None
    seed: int
    size: int

    def draw(self, part: slice) -> NewCells:
        draws = uniforms(self.seed, (0, 0), part)
        keys = (draws[:, 0] * 2**53).astype(np.uint64)
        if (condition := self.condition) is None:
            return self.chain.draw(keys, {})
        if condition.is_in_turn:
            entries = np.arange(part.start, part.stop) % condition.n_entries
        else:
            entries = (draws[:, 1] * condition.n_entries).astype(np.intp)
        leads = {variable: lead.take(entries) for variable, lead in condition.leads.items()}
        return self.chain.draw(keys, leads)


@dataclass(frozen=True)
class ChainSimulation(SavedCompactly):
    """``rows`` is a copy of the fitted table, and ``classes`` indexes ``labels`` for each."""

    rows: Table
    rules: RowRules
    stand_ins: StandIns
    k: int
    labels: list[object]
    # Both are None without y. The second holds one label of each class in y's own container.
    classes: Array | None
    label_examples: LabelStorage | None
    chain: Chain

    @classmethod
    def fit(
        cls,
        table: Table,
        rules: RowRules,
        target: Target,
        k: int,
        workers: Workers,
    ) -> Self:
        rows, classes, examples = table.take(np.arange(len(table))), None, None
        pool = spread_positions(len(rows), SUBSET_ROWS)
        if target.storage is not None:
            classes, firsts = target.codes, np.unique(target.codes, return_index=True)[1]
            examples, pool = target.storage.take(firsts), np.union1d(pool, firsts)
        stand_ins = StandIns.of(rows, rules.types)
        disguise = Disguise.of(stand_ins, rows.take(pool), rules)
        real = RealCells.of(rows, pool, classes, rules, disguise)
        chain = Chain.fit(real, real.label_variables, k, workers)
        return cls(rows, rules, stand_ins, k, target.labels, classes, examples, chain)

    def plan(
        self, size: int, index: int | None, seed: int, given: Given, workers: Workers
    ) -> ChainPlan:
        """Plan rows of one class, or of all if ``index`` is None."""
        self.stand_ins.announce(size)
        real = self.chain.real
        if given is None or (isinstance(given, dict) and not given):
            return ChainPlan(self.chain, self._of_class(index), seed, size)
        is_asked = np.ones(len(self.rows), bool) if index is None else self.classes == index
        condition = read_given(given, self.rows, real, np.flatnonzero(is_asked), self.k)
        if condition.is_in_turn and size % condition.n_entries:
            raise ValueError(
                f"given has {condition.n_entries:,} rows to complete, so n_samples must be that "
                f"number, or a multiple to complete each several times. Got {size:,}."
            )
        return ChainPlan(self._chain_for(condition, workers), condition, seed, size)

    def build(
        self, plan: ChainPlan, part: slice, workers: Workers, return_y: bool = False
    ) -> Container:
        schema, size = self.rows.schema, part.stop - part.start
        classes = np.empty(size * return_y, np.intp)
        output = None
        if isinstance(self.rows, DenseTable):
            output = np.empty((size, len(schema.names)), self.rows.matrix.dtype)

        def build_block(block: slice) -> list[Column]:
            span = shifted(block, part.start)
            cells = plan.draw(span)
            if return_y:
                classes[block] = cells.values[-1]
            columns = [
                self._column(position, plan, cells, span.start)
                for position in range(len(schema.names))
            ]
            if output is None:
                return columns
            output[block] = np.array([column.storage for column in columns]).T
            return []

        tasks = blocks(size, min(_BLOCK_ROWS, _BLOCK_CELLS // len(schema.names)))
        pieces = workers.map(build_block, tasks, 500 * size * len(schema.names), "Drawing rows")
        if output is not None:
            rows = schema.restore(output)
        else:
            head, *others = pieces or [build_block(slice(0, 0))]
            # Each column's pieces are let go as soon as they are joined.
            joined = [head.pop(0).extended([one.pop(0) for one in others]) for _ in schema.names]
            rows = ColumnTable(joined, schema).to_native()
        if not return_y:
            return rows
        assert self.label_examples is not None
        return rows, self.label_examples.take(classes).to_native()

    def _column(self, position: int, plan: ChainPlan, cells: NewCells, serial: int) -> Column:
        """Take each cell from its real row, and move it to its value."""
        real = plan.chain.real
        variable = real.variable_of[position]
        rows, values = real.pool[cells.rows[variable]], cells.final_values(variable)
        if position in self.stand_ins.numberings:
            return self.stand_ins.cells(position, rows, serial)
        column = self.rows.column(position).take(rows)
        if not real.is_number[variable]:
            return column
        if column.kind == "time":
            return column.moved(np.round(values - column.floats(), TIME_DECIMALS))
        # The first move can miss by a rounding error, which the second then makes up exactly.
        column = column.moved(values - column.floats())
        return column.moved(values - column.floats())

    def _of_class(self, index: int | None) -> Condition | None:
        """The label is drawn from the real rows, so that its classes keep their shares."""
        if self.classes is None:
            return None
        classes = self.chain.real.values[-1]
        rows = np.arange(len(classes)) if index is None else np.flatnonzero(classes == index)
        return Condition(rows, dict.fromkeys(self.chain.real.label_variables, Lead.exact(rows)))

    def _chain_for(self, condition: Condition, workers: Workers) -> Chain:
        """A chain with the given variables first. The latest are kept, for replicates."""
        given, kept = sorted(condition.leads), self._kept_chains
        key = tuple(given), condition.pool.tobytes()
        if (chain := kept.get(key)) is None:
            # A few rows alone would make every number look rare.
            seen = self.rows.take(np.union1d(self.chain.real.pool, condition.pool))
            disguise = Disguise.of(self.stand_ins, seen, self.rules)
            real = RealCells.of(self.rows, condition.pool, self.classes, self.rules, disguise)
            chain = kept[key] = Chain.fit(real, given, self.k, workers)
            for old in list(kept)[:-_KEPT_CHAINS]:
                kept.pop(old, None)
        return chain

    @cached_property
    def _kept_chains(self) -> dict[object, Chain]:
        return {}
