// The search of impact/decisions.py, for whichever column is clicked. A test holds the two to the same answers.

const readers = nodes.map(() => []);
const makers = nodes.map(() => []);
for (const step of steps) {
  makers[step.output].push(step);
  for (const source of step.sources) readers[source].push(step);
}

// A Set or a Map is walked while it grows, which makes each loop below a breadth-first search.
function around(start, next) {
  const found = new Set(next(start));
  for (const node of found) for (const other of next(node)) found.add(other);
  return found;
}

const below = (start) => around(start, (node) => readers[node].map((step) => step.output));
const above = (start) => around(start, (node) => makers[node].flatMap((step) => step.sources));

function reach(node, column) {
  const reached = new Map([[`${node} ${column}`, { node, column }]]);
  for (const from of reached.values()) {
    const add = (node, column, kind, expression) => {
      if (!reached.has(`${node} ${column}`)) reached.set(`${node} ${column}`, { node, column, from, kind, expression });
    };
    for (const step of readers[from.node]) {
      const takesRows = from.column === ROWS && step.inputs.includes(from.node);
      if (takesRows) add(step.output, ROWS, "rows", "");
      for (const [source, sourceColumn, ...rest] of takesRows ? [] : step.links) {
        if (source === from.node && (from.column === ROWS || sourceColumn === from.column)) add(step.output, ...rest);
      }
    }
  }
  return [...reached.values()];
}

function doubt(origin, downstream) {
  const gaps = [];
  for (const step of steps) {
    const counts = (gap) =>
      step.output === origin
        ? step.sources.some((source) => source === origin || downstream.has(source))
        : gap.hides_inputs || downstream.has(step.output);
    const gap = step.gaps.find(counts);
    if (gap) gaps.push({ node: step.output, gap, job: step.job });
  }
  const doubted = new Map();
  for (const near of [true, false]) {
    for (const each of gaps) if (downstream.has(each.node) === near && !doubted.has(each.node)) doubted.set(each.node, each);
  }
  for (const from of doubted.values()) {
    for (const { output } of readers[from.node]) {
      if (!doubted.has(output) && (output !== origin || downstream.has(from.node))) doubted.set(output, { node: output, from });
    }
  }
  return doubted;
}

function decide(origin, column) {
  const downstream = below(origin);
  const fields = reach(origin, column);
  const reached = Map.groupBy(fields, (field) => field.node);
  const doubted = doubt(origin, downstream);
  const gap = { problem: "this column is missing, so no star stands for it", cure: "Import the table as it is now." };
  const unlisted = { node: origin, job: `the schema of ${nodes[origin].label}`, gap };
  const decisions = new Map();
  for (const node of downstream) {
    if (node === origin || nodes[node].quarantine) continue;
    if (reached.has(node)) decisions.set(node, { verdict: "BLOCK", end: reached.get(node)[0] });
    else if (doubted.has(node)) decisions.set(node, { verdict: "INCOMPLETE", end: doubted.get(node) });
    else if (nodes[origin].unlisted.includes(column)) decisions.set(node, { verdict: "INCOMPLETE", end: unlisted });
    else decisions.set(node, { verdict: "ALLOW" });
  }
  return { decisions, reached, fields };
}

function pathTo(end) {
  const path = [];
  for (let stop = end; stop; stop = stop.from) path.push(stop);
  return path.reverse();
}
