// Draws the graph, and lets it be moved and zoomed.

const MOST_COLUMNS = 24;
const MOST_REACHED = 6;
const canvas = byId("graph");
const view = { x: 0, y: 0, scale: 1, boxes: new Map(), layer: svg("g") };
canvas.append(view.layer);

const clipped = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);

function draw({ node, column, consumer, impact }) {
  const shown = new Set(node == null ? nodes.keys() : [node, ...below(node), ...(impact ? [] : above(node))]);
  const decision = impact?.decisions.get(consumer);
  const path = pathTo(decision?.end);
  for (const stop of path) shown.add(stop.node);
  const reachedIn = (each) => (impact?.reached.get(each) ?? []).map((field) => field.column);
  const rowsOf = (each) => {
    const onPath = path.filter((stop) => stop.node === each && stop.column != null).map((stop) => stop.column);
    const own = each === node ? [...nodes[each].columns.keys()].slice(0, MOST_COLUMNS) : [];
    return [...new Set([...own, ...reachedIn(each).slice(0, MOST_REACHED), ...onPath])];
  };
  const boxes = (view.boxes = layOut(shown, rowsOf));
  const flows = (impact?.fields ?? []).filter((field) => field.from);
  show(
    view.layer,
    datasetEdges(shown, boxes),
    flows.map((field) => edge(boxes, field.from, field, "flow BLOCK")),
    path.slice(1).map((stop) => edge(boxes, stop.from, stop, `on-path ${decision.verdict}`)),
    [...boxes.values()].map((box) => {
      const verdict = box.node === node ? "origin" : impact?.decisions.get(box.node)?.verdict;
      const link = impact?.decisions.has(box.node) ? address(node, column, box.node) : address(box.node);
      return datasetBox(box, verdict, link, box.node === consumer, reachedIn(box.node));
    }),
  );
}

function datasetEdges(shown, boxes) {
  return [...shown].flatMap((node) =>
    makers[node].flatMap((step) =>
      step.sources
        .filter((source) => source !== node && shown.has(source))
        .map((source) => edge(boxes, { node: source }, { node }, step.gaps.length ? "gap" : "")),
    ),
  );
}

function edge(boxes, from, to, kind) {
  const height = ({ node, column }) => {
    const row = boxes.get(node).rows.indexOf(column);
    return boxes.get(node).y + (row < 0 ? BOX.head / 2 : BOX.head + (row + 0.5) * BOX.row);
  };
  const [x1, y1, x2, y2] = [boxes.get(from.node).x + BOX.width, height(from), boxes.get(to.node).x, height(to)];
  return svg("path", { class: `edge ${kind}`, d: `M${x1} ${y1}C${x1 + 50} ${y1} ${x2 - 50} ${y2} ${x2} ${y2}` });
}

function datasetBox({ node, x, y, height, rows }, verdict, link, isChosen, reached) {
  const { label, columns, quarantine } = nodes[node];
  const note = verdict && verdict !== "origin" ? verdict : quarantine ? "quarantine" : `${columns.length} columns`;
  return svg(
    "g",
    { class: `node ${verdict ?? ""} ${isChosen ? "chosen" : ""}`, transform: `translate(${x} ${y})`, "data-link": link, "data-name": label },
    svg("title", {}, label),
    svg("rect", { width: BOX.width, height, rx: 6 }),
    svg("text", { class: "name", x: 10, y: 16 }, clipped(shortLabel(node), 23)),
    svg("text", { class: "verdict", x: 10, y: 30 }, note),
    rows.map((column, row) =>
      svg(
        "g",
        {
          class: `column ${reached.includes(column) ? "reached" : ""}`,
          transform: `translate(0 ${BOX.head + row * BOX.row})`,
          "data-link": verdict === "origin" && address(node, column),
        },
        svg("rect", { width: BOX.width, height: BOX.row }),
        svg("text", { x: 18, y: 13 }, column === ROWS ? "(its rows)" : clipped(columnName(node, column), 26)),
      ),
    ),
  );
}

function applyView() {
  view.layer.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

// Zooms to the wanted boxes. If that takes a scale below `least`, it centres on `focus` at that scale.
function fit(wanted = [...view.boxes.keys()], least = 0, focus = null) {
  const boxes = wanted.map((node) => view.boxes.get(node));
  if (!boxes.length) return;
  const extreme = (choose, side) => boxes.map(side).reduce((a, b) => choose(a, b));
  const [left, top] = [extreme(Math.min, (box) => box.x), extreme(Math.min, (box) => box.y)];
  const [right, bottom] = [extreme(Math.max, (box) => box.x + BOX.width), extreme(Math.max, (box) => box.y + box.height)];
  const { width, height } = canvas.getBoundingClientRect();
  const scale = Math.min(1.15, (width - 40) / (right - left), (height - 80) / (bottom - top));
  const box = scale < least && view.boxes.get(focus);
  view.scale = box ? least : scale;
  view.x = width / 2 - view.scale * (box ? box.x + BOX.width / 2 : (left + right) / 2);
  view.y = height / 2 - view.scale * (box ? box.y + box.height / 2 : (top + bottom) / 2);
  if (box) view.x = Math.max(Math.min(view.x, 20 - view.scale * left), width - 20 - view.scale * right);
  applyView();
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const by = Math.min(3, Math.max(0.01, view.scale * factor)) / view.scale;
  Object.assign(view, { x: x - (x - view.x) * by, y: y - (y - view.y) * by, scale: view.scale * by });
  applyView();
}

let dragged = 0;
canvas.addEventListener("pointerdown", () => (dragged = 0));
canvas.addEventListener("pointermove", (event) => {
  if (!event.buttons) return;
  dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
  view.x += event.movementX;
  view.y += event.movementY;
  applyView();
});
canvas.addEventListener("click", (event) => {
  const link = event.target.closest("[data-link]")?.dataset.link;
  if (link && dragged < 5) location.hash = link;
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top } = canvas.getBoundingClientRect();
  zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
}, { passive: false });
byId("fit").addEventListener("click", () => fit());
byId("closer").addEventListener("click", () => zoom(1.4));
byId("further").addEventListener("click", () => zoom(1 / 1.4));
byId("all").addEventListener("click", () => (location.hash = ""));
