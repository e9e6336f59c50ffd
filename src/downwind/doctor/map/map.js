// A place is a table, a model or a column. That of a whole asset has the asset's own number.
const { names, models, others, places: listed } = JSON.parse(one("#feeds").textContent);
const places = listed.map(([asset, column, steps]) => ({ asset, column, steps, sources: [] }));
places.forEach(({ steps }, number) => steps.forEach(([target]) => places[target].sources.push(number)));
const search = one("#search");
const MOST_MATCHES = 50;

const columnName = (column) => (column === "*" ? "(any other column)" : column);
const nameOf = ({ asset, column }) => (column ? `${names[asset]}.${columnName(column)}` : names[asset]);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function linkTo(number, text = nameOf(places[number])) {
  const link = element("a", "name", text);
  link.href = "#lineage";
  link.dataset.select = number;
  return link;
}

// For each model, all the places that lead to it. A Set is iterated to its end even as it grows.
const feeding = new Map(
  models.map((model) => {
    const found = new Set([model]);
    for (const number of found) for (const source of places[number].sources) found.add(source);
    found.delete(model);
    return [model, found];
  }),
);
const reachedFrom = (number) => models.filter((model) => feeding.get(model).has(number));

// The last step of the shortest way to each place.
function waysFrom(start, mayDoubt) {
  const ways = new Map([[start, null]]);
  for (const from of ways.keys()) {
    for (const [target, isDoubtful, note] of places[from].steps) {
      if (!ways.has(target) && (mayDoubt || !isDoubtful)) ways.set(target, { from, note });
    }
  }
  return ways;
}

function route(ways, end) {
  const hops = [];
  for (let number = end; number !== undefined; number = ways.get(number)?.from) {
    hops.unshift(element("li", "", linkTo(number), element("span", "quiet", ways.get(number)?.note ?? "")));
  }
  return element("ol", "", ...hops);
}

function routesTo(reached, number) {
  const [sure, possible] = [false, true].map((mayDoubt) => waysFrom(number, mayDoubt));
  const routes = reached.map((model) => {
    const title = element("h4", "", sure.has(model) ? "Reaches " : "May reach ", linkTo(model));
    return element("div", "input", title, route(sure.has(model) ? sure : possible, model));
  });
  return element("div", "routes", ...routes);
}

function columnsOf(table) {
  const rows = places.flatMap(({ asset, column }, number) => {
    if (asset !== table || !column) return [];
    const reached = reachedFrom(number).map((model) => linkTo(model));
    const said = reached.length ? reached : [element("span", "quiet", "no model")];
    return [element("dt", "", linkTo(number, columnName(column))), element("dd", "", ...said)];
  });
  return element("dl", "", ...rows);
}

// Every column further up is listed only when asked for, since there may be thousands.
function offerUpstream(model, details) {
  const tables = new Map();
  for (const number of feeding.get(model)) {
    const { asset, column } = places[number];
    if (column) tables.set(asset, [...(tables.get(asset) ?? []), number]);
  }
  const columns = [...tables.values()].flat().length;
  details.hidden = !columns;
  one("summary", details).textContent = `In all, it depends on ${counted(columns, "column")} of ${counted(tables.size, "table")}`;
  details.ontoggle = () => {
    const rows = [...(details.open ? tables : [])].flatMap(([table, own]) => [
      element("dt", "", linkTo(table)),
      element("dd", "", ...own.map((number) => linkTo(number, columnName(places[number].column)))),
    ]);
    one("dl", details).replaceChildren(...rows);
  };
}

// With `lit`, the other nodes fade.
function show(picture, panel, lit) {
  for (const other of pictures) other.hidden = other !== picture;
  for (const other of all(".panel")) other.hidden = other !== panel;
  const model = models[pictures.indexOf(picture) - 1];
  one("#picture-title").textContent = model === undefined ? "All models" : one(`#panel-${model}`).dataset.title;
  one("#overview").hidden = panel.id === "panel-start";
  for (const node of all(".node", picture)) node.classList.toggle("faded", Boolean(lit) && !lit.has(+node.dataset.select));
}

function select(chosen) {
  const number = Number(chosen);
  const { asset, column } = places[number];
  if (models.includes(number)) {
    const panel = one(`#panel-${number}`);
    offerUpstream(number, one(".upstream", panel));
    show(pictures[models.indexOf(number) + 1], panel);
  } else {
    const [reached, panel] = [reachedFrom(number), one("#panel-place")];
    const title = element("h3", "", element("span", "name", nameOf(places[number])), ` reaches ${counted(reached.length, "ML model")}`);
    const columns = column ? null : columnsOf(asset);
    panel.replaceChildren(title, columns?.firstChild ? columns : routesTo(reached, number));
    const lit = new Set([...waysFrom(number, true).keys()].map((each) => places[each].asset));
    show(!column && nodeIn(shownPicture(), asset) ? shownPicture() : pictures[0], panel, lit);
  }
  const node = nodeIn(shownPicture(), asset);
  markCurrent(node);
  const inView = node ?? one(".node:not(.faded)", shownPicture());
  if (inView) reveal(inView);
  return node;
}

const searchable = places.map((place) => (place.column === "*" ? "" : nameOf(place).toLowerCase()));

// A whole name comes before a part of one. A table's name alone does not list all its columns.
function matching(wanted) {
  const own = (number) => (places[number].column ?? names[number]).toLowerCase();
  const fits = (number) => (wanted.includes(".") ? searchable[number] : searchable[number] && own(number)).includes(wanted);
  const isWhole = (number) => own(number) === wanted || searchable[number] === wanted;
  return [...places.keys()].filter(fits).sort((a, b) => isWhole(b) - isWhole(a));
}

function find() {
  const wanted = search.value.trim().toLowerCase();
  one("#found").hidden = !wanted;
  if (!wanted) return;
  const found = matching(wanted);
  const unused = others.filter((name) => name.toLowerCase().includes(wanted));
  const items = [
    ...found.slice(0, MOST_MATCHES).map((number) => {
      const said = models.includes(number) ? "ML model" : `reaches ${counted(reachedFrom(number).length, "model")}`;
      return element("li", "", linkTo(number), element("span", "quiet", said));
    }),
    ...unused.slice(0, MOST_MATCHES).map((name) => element("li", "", element("span", "name", name), element("span", "quiet", "feeds no model"))),
  ];
  const total = found.length + unused.length;
  const hasOpenTables = places.some(({ column }, number) => column === "*" && reachedFrom(number).length);
  const none = `No code on the way to a model names that.${hasOpenTables ? " A column may still pass through a *: find its table." : ""}`;
  const shown = total > MOST_MATCHES ? `; the first ${MOST_MATCHES} are shown` : "";
  one("#matches").textContent = total ? `${total.toLocaleString("en")} found${shown}` : none;
  one("#found ul").replaceChildren(...items.slice(0, MOST_MATCHES));
}

function showAll() {
  show(pictures[0], one("#panel-start"));
  markCurrent(null);
}

document.addEventListener("click", (event) => {
  const source = event.target.closest("[data-select]");
  if (!source) return;
  event.preventDefault();
  const isElsewhere = !source.closest("#lineage");
  select(source.dataset.select)?.focus({ preventScroll: true });
  if (isElsewhere) one("#lineage").scrollIntoView();
});
one("#overview").addEventListener("click", showAll);
search.addEventListener("input", find);
search.addEventListener("keydown", (event) => event.key === "Enter" && one("#found a")?.click());

search.hidden = false;
showAll();
