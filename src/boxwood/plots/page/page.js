// The tree, the form and the rule table. The model's text reaches the page only as text nodes.
const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const [frame, drawing] = [byId("window"), byId("drawing")];
const FIRST_ENDS = 16, MOST_ENDS = 400, DEEPEST = 100, SMALLEST_FIRST_ZOOM = 0.65, PAPER_WIDTH = 660;
let unfolded = new Set(), taken = new Set(), zoom = 1;

function element(tag, className, ...contents) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...contents);
  return made;
}

function card(id, node) {
  const mix = element("span", "mix", ...node.parts.map(([share, colour]) => {
    const part = element("span", "");
    Object.assign(part.style, { flex: share, background: colour });
    return part;
  }));
  if (!node.children) {
    const leaf = element("div", "node leaf", element("b", "", node.outcome), mix, element("small", "", node.evidence));
    leaf.style.setProperty("--colour", node.colour);
    return leaf;
  }
  const isOpen = unfolded.has(id), below = isOpen ? "" : `, ${node.leaves.toLocaleString("en")} leaves`;
  const button = element("button", "node", element("b", "", node.question), mix, element("small", "", node.rows + below));
  Object.assign(button, { id: `node-${id}`, ariaExpanded: isOpen, title: `${node.outcome} (${node.evidence})` });
  button.onclick = () => {
    if (!unfolded.delete(id)) unfolded.add(id);
    draw();
    byId(button.id).focus();
  };
  return button;
}

function branch(id, depth) {
  const node = model.nodes[id], made = element("div", taken.has(id) ? "branch taken" : "branch", card(id, node));
  if (id) made.prepend(element("div", "edge", element("span", "", node.answer)));
  made.style.setProperty("--share", node.share);
  if (unfolded.has(id) && node.children && depth < DEEPEST) {
    made.append(element("div", "children", ...node.children.map((child) => branch(child, depth + 1))));
  }
  return made;
}

function draw() {
  drawing.replaceChildren(branch(0, 0));
  drawing.style.setProperty("--zoom-on-paper", Math.min(1, PAPER_WIDTH / drawing.offsetWidth));
}

// The largest nodes first, for as long as the ends stay within the number.
function unfoldTo(ends) {
  unfolded = new Set();
  for (const waiting = [0]; waiting.length; waiting.sort((a, b) => model.nodes[a].share - model.nodes[b].share)) {
    const id = waiting.pop(), children = model.nodes[id].children;
    if (!children || (id && children.length > ends)) continue;
    unfolded.add(id);
    ends -= children.length - 1;
    waiting.push(...children);
  }
  draw();
}

function zoomTo(wanted) {
  const middle = [(frame.scrollLeft + frame.clientWidth / 2) / zoom, (frame.scrollTop + frame.clientHeight / 2) / zoom];
  drawing.style.zoom = zoom = Math.min(3, Math.max(0.1, wanted));
  frame.scrollTo(middle[0] * zoom - frame.clientWidth / 2, middle[1] * zoom - frame.clientHeight / 2);
}

function fit(smallest) {
  const room = Math.min(frame.clientWidth / drawing.offsetWidth, (0.85 * innerHeight) / drawing.offsetHeight);
  zoomTo(Math.min(1, Math.max(smallest, 0.99 * room)));
  frame.scrollTo(0, (frame.scrollHeight - frame.clientHeight) / 2);
}

function answerForm(isTyped) {
  const cells = {}, fields = byId("form").elements;
  for (const column of model.columns) {
    const field = fields[`c${column.at}`];
    cells[column.at] = cellOf(column, field.value);
    field.setCustomValidity(cells[column.at] === undefined ? "This cannot be read." : "");
  }
  const unread = model.columns.find((column) => cells[column.at] === undefined);
  const { passed, ends } = unread ? { passed: [] } : walk(model, cells);
  const { outcome, evidence } = unread ? { outcome: "?", evidence: `Write ${unread.name} as ${unread.hint}.` } : verdict(model, ends);
  [byId("prediction").textContent, byId("evidence").textContent] = [outcome, evidence];
  const steps = ends?.length === 1 ? passed.slice(1) : [];
  byId("path").replaceChildren(...steps.map((id, at) => {
    const { question, tests } = model.nodes[passed[at]], { answer } = model.nodes[id];
    const isUnsaid = Number.isNaN(valueOf(tests[0].subject, cells)) && !answer.endsWith("missing");
    return element("li", "", element("b", "", question), isUnsaid ? `: missing, which goes with ${answer}` : `: ${answer}`);
  }));
  if (!isTyped) return;
  taken = new Set(passed);
  steps.forEach((_, at) => unfolded.add(passed[at]));
  draw();
}

function sortRules(heading) {
  const key = (row) => row.cells[heading.cellIndex].dataset.key ?? row.cells[heading.cellIndex].textContent;
  const [body] = byId("rules").tBodies, isNumeric = "key" in body.rows[0].cells[heading.cellIndex].dataset;
  const rises = heading.ariaSort ? heading.ariaSort === "descending" : !isNumeric;
  const compare = (a, b) => (isNumeric ? key(a) - key(b) : key(a).localeCompare(key(b), "en", { numeric: true }));
  body.append(...[...body.rows].sort((a, b) => (rises ? compare(a, b) : compare(b, a))));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = rises ? "ascending" : "descending";
}

byId("unfold").onclick = () => unfoldTo(MOST_ENDS);
byId("fold").onclick = () => unfoldTo(2);
byId("zoom-in").onclick = () => zoomTo(zoom * 1.25);
byId("zoom-out").onclick = () => zoomTo(zoom / 1.25);
byId("fit").onclick = () => fit(0);
for (const heading of document.querySelectorAll("#rules th")) heading.onclick = () => sortRules(heading);
unfoldTo(FIRST_ENDS);
fit(SMALLEST_FIRST_ZOOM);
if (byId("form")) {
  byId("form").onsubmit = (event) => event.preventDefault();
  byId("form").oninput = ({ target }) => {
    for (const { at } of target.id === "example" ? model.columns : []) {
      target.form.elements[`c${at}`].value = model.examples[target.value]?.[at] ?? "";
    }
    answerForm(true);
  };
  answerForm(false);
}
