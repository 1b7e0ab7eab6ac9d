// The search on the left, and on the right what is known of the dataset or column that is chosen.

const MOST_FOUND = 200;
const VERDICTS = ["BLOCK", "INCOMPLETE", "ALLOW"];
const byName = [...nodes.keys()].sort((a, b) => shortLabel(a).localeCompare(shortLabel(b)));

const row = (link, title, isCurrent, ...parts) =>
  html("a", { class: "row", href: link, title, "aria-current": isCurrent && "true" }, parts.map((part) => html("span", {}, part)));

function showFound(chosen) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (text) => words.every((word) => text.toLowerCase().includes(word));
  const found = byName.filter((node) => fits(nodes[node].label)).map((node) => [node]);
  for (const node of words.length ? byName : []) {
    if (fits(nodes[node].label)) continue;
    nodes[node].columns.forEach(([name, , tags], column) => {
      if (fits(`${nodes[node].label}.${name} ${tags.join(" ")}`)) found.push([node, column]);
    });
  }
  const text = (node, column) => shortLabel(node) + (column == null ? "" : `.${columnName(node, column)}`);
  show(
    byId("found"),
    found.slice(0, MOST_FOUND).map(([node, column]) =>
      row(address(node, column), nodes[node].label, node === chosen.node && column == null, text(node, column))),
    found.length > MOST_FOUND && muted(`and ${(found.length - MOST_FOUND).toLocaleString("en")} more. Type to narrow them.`),
    !found.length && words.length > 0 && muted("Nothing has that name or tag."),
  );
}

function showPanel(chosen) {
  show(byId("panel"), chosen.node == null ? overview() : chosen.impact ? ofColumn(chosen) : ofDataset(chosen.node));
  byId("panel").scrollTop = 0;
}

function overview() {
  if (!nodes.length) return muted("Lineage knows no dataset yet. Run a pipeline, or: faucet-dagster lineage import");
  const columns = nodes.reduce((sum, node) => sum + node.columns.length, 0);
  const withGaps = byName.filter((node) => makers[node].some((step) => step.gaps.length));
  return [
    html("h2", {}, `${nodes.length.toLocaleString("en")} datasets, ${columns.toLocaleString("en")} columns`),
    muted("Choose a dataset and then a column, to see which consumers a fault in it would reach."),
    html("p", {}, badge("BLOCK", "bad"), " It reaches the consumer."),
    html("p", {}, badge("INCOMPLETE", "warn"), " A gap (a dashed edge) is on the way."),
    html("p", {}, badge("ALLOW", "good"), " A search with no gap cleared it."),
    withGaps.length > 0 && [html("h3", {}, "Datasets with a gap"), ...withGaps.map((node) => row(address(node), nodes[node].label, false, shortLabel(node)))],
  ];
}

function ofDataset(node) {
  const { label, owner, about, columns } = nodes[node];
  const gaps = makers[node].flatMap((step) => step.gaps.map((gap) => gapNote(gap, step.job)));
  return [
    html("h2", {}, label),
    about && muted(about),
    owner && muted(`Owner: ${owner}`),
    makers[node].length > 0 && muted(`Made by ${[...new Set(makers[node].map((step) => step.job))].join(", ")}`),
    gaps,
    html("h3", {}, "Columns"),
    columns.map(([name, type, tags], column) => row(address(node, column), type, false, name, tags.length ? tags.map((tag) => badge(tag)) : html("code", {}, type))),
  ];
}

const gapNote = (gap, job) => html("p", {}, badge("gap", "warn"), ` In ${job}, ${gap.problem}. ${gap.cure}`);

function ofColumn({ node, column, consumer, impact }) {
  const ranked = [...impact.decisions].sort(([, a], [, b]) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict));
  const counts = VERDICTS.map((verdict) => [verdict, ranked.filter(([, each]) => each.verdict === verdict).length]);
  const origins = makers[node].flatMap((step) => step.links.filter((link) => link[2] === column));
  return [
    html("h2", {}, html("a", { href: address(node) }, shortLabel(node)), `.${columnName(node, column)}`),
    html("p", {}, counts.filter(([, n]) => n).map(([verdict, n]) => badge(`${n} ${verdict}`, verdict)), column !== ROWS && nodes[node].columns[column][2].map((tag) => badge(tag))),
    impact.decisions.has(consumer) && explanation(consumer, impact.decisions.get(consumer)),
    html("h3", {}, "Consumers"),
    ranked.map(([each, { verdict }]) => row(address(node, column, each), nodes[each].label, each === consumer, shortLabel(each), badge(verdict, verdict))),
    !ranked.length && muted("Lineage knows of no dataset downstream."),
    origins.length > 0 && [html("h3", {}, "Comes from"), ...origins.map(([source, own, , kind, expression]) => html("p", {}, pathStop({ node: source, column: own, kind, expression })))],
  ];
}

function explanation(consumer, { verdict, end }) {
  const path = pathTo(end);
  return [
    html("h3", {}, `Why ${shortLabel(consumer)} gets ${verdict}`),
    verdict === "ALLOW" && html("p", {}, "The column feeds none of its columns and decides none of its rows, and the search met no gap."),
    verdict === "INCOMPLETE" && gapNote(path[0].gap, path[0].job),
    html("ol", { id: "path" }, path.map((stop) => html("li", {}, pathStop(stop)))),
  ];
}

function pathStop({ node, column, kind, expression }) {
  const name = shortLabel(node) + (column == null ? "" : column === ROWS ? " (its rows)" : `.${columnName(node, column)}`);
  return [html("a", { href: address(node, column) }, name), " ", kind && html("code", {}, expression ? `${kind}: ${expression}` : kind)];
}
