"""Growing one tree from histograms, depth first, on one thread."""

from typing import Any

from boxwood.binning.table import MAX_BINS
from boxwood.growers.histogram.cuts import NO_KEY, gain_of_key
from boxwood.growers.histogram.records import NO_EDGE, HistogramWorkspace
from boxwood.growers.histogram.splitter import find_best_split
from boxwood.runtime.arrays import Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.splitting.records import NO_SPLIT

CELLS_PER_CALL = 50_000_000  # after reading so many, the kernel returns, so that Ctrl-C gets its turn
NODE_OVERHEAD_ROWS = 16  # searching a column takes as long as if the node had this many more rows


@kernel
def grow_nodes(
    whole_table: Any, statistics: Any, workspace: HistogramWorkspace, rules: Record, node: Record, state: Record
) -> None:
    """Call it until the stack is empty. `node` is room for a `CURRENT_NODE`, and `state` is a `TREE_STATE`."""
    cells_read = 0
    while state.n_pending and cells_read < CELLS_PER_CALL:
        state.n_pending -= 1
        pending = workspace.stack[state.n_pending]
        buffer = pending.depth % 2
        rows = statistics.rows[buffer, pending.start : pending.end]
        table = whole_table.for_node(rows, pending)

        node.stack_index = state.n_pending
        node.n_rows = len(rows)
        node.n_constant = pending.n_constant
        node.key = NO_KEY
        statistics.summarise(rows, pending.n_classes, node)
        grown = workspace.nodes[pending.id]
        grown.n_rows = node.n_rows
        grown.weight = node.weight
        grown.loss = node.loss
        grown.mean = node.pivot + node.mean_offset

        if node.loss > 0 and pending.depth < rules.max_depth and len(rows) >= rules.min_rows_to_split:
            find_best_split(table, statistics, workspace, rows, rules, node, state)
            cells_read += (len(rows) + NODE_OVERHEAD_ROWS) * state.max_features
        if gain_of_key(node.key) >= rules.min_gain * (1 - 1e-9):
            _record_split(node, grown, state.n_nodes)
            n_left = table.partition(rows, statistics.rows[1 - buffer, pending.start : pending.end], node)
            _push_children(statistics, workspace, n_left, node, state)
        else:
            grown.column = NO_SPLIT
            statistics.record_leaf(node, grown, state)


@inlined
def _record_split(node: Record, grown: Record, first_child: int) -> None:
    grown.column = node.column
    grown.first_child = first_child
    grown.missing_child = node.missing_child
    middle_edge = (node.last_left_code + node.first_right_code - 1) >> 1
    grown.edge = NO_EDGE if node.first_right_code == MAX_BINS else middle_edge


@inlined
def _push_children(statistics: Any, workspace: HistogramWorkspace, n_left: int, node: Record, state: Record) -> None:
    """The larger child takes its parent's place on the stack, and the smaller goes on top."""
    parent = workspace.stack[node.stack_index]
    start, middle, end = parent.start, parent.start + n_left, parent.end
    depth = parent.depth + 1
    copy_end = parent.copy_end
    n_table_rows = parent.n_table_rows
    larger = 1 if end - middle > n_left else 0
    for turn in range(2):
        side = larger ^ turn  # the larger child, and then the other; a branch on which is larger would be mispredicted
        child = workspace.stack[node.stack_index + turn]
        child.id = state.n_nodes + side
        child.start = middle if side == 1 else start
        child.end = end if side == 1 else middle
        child.depth = depth
        child.n_constant = node.n_constant
        child.n_classes = statistics.push_child(node.stack_index + turn, side, node)
        child.copy_end = copy_end
        child.n_table_rows = n_table_rows
    state.n_nodes += 2
    state.n_pending += 2
