"use strict";
// Sending a case down the tree, with the very comparisons and arithmetic of `predict`. A missing cell is NaN.

// The typed text as the model holds it, or undefined if it cannot be read.
function cellOf(column, typed) {
  const text = typed.trim();
  if (!text) return NaN;
  if (column.kind !== "date" && column.kind !== "datetime") {
    return /^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|Infinity)$/i.test(text) && !Number.isNaN(+text) ? +text : undefined;
  }
  const parts = text.match(/^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(?:\.(\d{1,6}))?)?$/);
  const moment = parts && new Date(`${parts[1]}T${parts[2] ?? "00:00"}Z`);
  if (!parts || Number.isNaN(+moment) || !moment.toISOString().startsWith(parts[1])) return undefined;
  return 1000 * moment + Number((parts[3] ?? "").padEnd(6, "0"));
}

function valueOf(subject, cells) {
  if (typeof subject === "number") return cells[subject];
  const term = ([coefficient, columns, origins]) =>
    columns.reduce((product, column, at) => product * (cells[column] - origins[at]), coefficient);
  return subject.reduce((sum, own) => sum + term(own), 0);
}

function passes(test, value) {
  if (test.codes) return test.codes.includes(value) !== test.missing;
  if (Number.isNaN(value)) return test.missing;
  return value <= Number(test.upTo ?? Infinity) && (test.above === undefined || value > Number(test.above));
}

// The nodes that the case passes, and where it ends. Under C4.5 it may end in several, each with a part of it.
function walk(model, cells) {
  const passed = [], ends = [], pending = [[0, 1]];
  while (pending.length) {
    const [id, part] = pending.pop(), node = model.nodes[id];
    const value = node.tests && valueOf(node.tests[0].subject, cells);
    passed.push(id);
    if (model.blend && Number.isNaN(value)) {
      pending.push(...node.children.map((child) => [child, part * model.nodes[child].part]).reverse());
      continue;
    }
    const next = node.tests?.find((test) => passes(test, value)).child ?? id;
    if (next === id) ends.push([id, part]);
    else pending.push([next, part]);
  }
  return { passed, ends };
}

function verdict(model, ends) {
  if (ends.length === 1) return model.nodes[ends[0][0]];
  const { labels, merits, scale } = model.blend;
  const shares = labels.map((_, at) => ends.reduce((sum, [id, part]) => sum + part * model.nodes[id].value[at], 0));
  const scores = merits.map((own) => Math.round(scale * own.reduce((sum, merit, at) => sum + merit * shares[at], 0)));
  const best = scores.indexOf(Math.max(...scores));
  return { outcome: labels[best], evidence: `${(100 * shares[best]).toFixed(1)}%, blended from ${ends.length} leaves` };
}
