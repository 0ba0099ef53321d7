"use strict";
// Sending a case down the tree, with the very comparisons and arithmetic of `predict`. A missing cell is NaN.

const CURRENCY = /[A-Z]{0,2}[$€£¥₹₩₽₺]|USD|EUR|GBP|CHF/;

function numberOf(column, typed) {
  const isPercent = typed.endsWith("%");
  let text = typed.replace(/%$/, "").replace(CURRENCY, "").trim().replace(/^−/, "-").replace(/^\((.*)\)$/, "-$1");
  const group = column.decimalComma ? /[.\s'’](?=\d{3}(\D|$))/g : /[,\s'’](?=\d{3}(\D|$))/g;
  if (/^[-+]?[1-9]\d{0,2}\D/.test(text)) text = text.replace(group, "");
  if (column.decimalComma) text = text.replace(",", ".");
  if (!/^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|Infinity)$/.test(text)) return undefined;
  // Among percentages, a bare 12 is more likely 12% than 1200%, so it is not guessed at.
  if (column.kind === "percent" && !isPercent && Math.abs(text) > 1 && Number.isFinite(+text)) return undefined;
  if (!isPercent || column.percentPoints) return +text;
  return /[eI]/i.test(text) ? text / 100 : +`${text}e-2`;
}

function momentOf(typed) {
  const parts = typed.replace(/^\d{4}-\d\d$/, "$&-01").match(/^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(?:\.(\d{1,6}))?)?$/);
  const moment = parts && new Date(`${parts[1]}T${parts[2] ?? "00:00"}Z`);
  if (!parts || Number.isNaN(+moment) || !moment.toISOString().startsWith(parts[1])) return undefined;
  return 1000 * moment + Number((parts[3] ?? "").padEnd(6, "0"));
}

function secondsOf(typed) {
  const clock = /^(-)?(?:(\d+) days?,? ?)?(?:(\d+):([0-5]\d)(?::([0-5]\d)(\.\d+)?)?)?(?: ?([ap])m)?$/i;
  const [, minus, days, hours, minutes = 0, seconds = 0, fraction = "", half] = typed.match(clock) ?? [];
  if ((days ?? hours) === undefined || (half && !(hours <= 12))) return undefined;
  const hoursOf24 = half ? (hours % 12) + (half.toLowerCase() === "p" ? 12 : 0) : +(hours ?? 0);
  const whole = ((+(days ?? 0) * 24 + hoursOf24) * 60 + +minutes) * 60 + +seconds;
  return +`${minus ?? ""}${whole}${fraction}`;
}

// The typed text as the model holds it, or undefined if it cannot be read.
function cellOf(column, typed) {
  const text = typed.trim();
  if (!text) return NaN;
  if (column.levels.length) return +text;
  if (column.missingWords.includes(text)) return NaN;
  const isMoment = ["date", "datetime", "month"].includes(column.kind);
  const isSeconds = ["time", "duration"].includes(column.kind);
  const cell = isMoment ? momentOf(text) : isSeconds ? secondsOf(text) : numberOf(column, text);
  return column.missingCodes.map(Number).includes(cell) ? NaN : cell;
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
