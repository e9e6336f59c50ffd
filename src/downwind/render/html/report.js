const views = all(".views button");
const search = one("#search");
const selected = () => one(".panel:not([hidden])").dataset.node;

function show(picture) {
  pictures.forEach((other, index) => {
    other.hidden = other !== picture;
    views[index]?.setAttribute("aria-pressed", other === picture);
  });
}

function lightPaths(panel) {
  for (const edge of all(".edge.lit")) edge.classList.remove("lit");
  for (const path of all("ol", panel)) {
    const numbers = all("[data-select]", path).map((link) => link.dataset.select);
    for (let step = 1; step < numbers.length; step++) {
      const edge = one(`[data-ends="${numbers[step - 1]}-${numbers[step]}"]`, shownPicture());
      edge?.classList.add("lit");
      edge?.parentNode.append(edge); // in SVG, the last drawn is on top
    }
  }
}

function select(number) {
  if (!nodeIn(shownPicture(), number)) show(pictures.at(-1));
  const node = nodeIn(shownPicture(), number);
  const panel = one(`#panel-${number}`);
  one(".panel:not([hidden])").hidden = true;
  panel.hidden = false;
  markCurrent(node);
  lightPaths(panel);
  return node;
}

function matching(nodes) {
  const wanted = search.value.trim().toLowerCase();
  return nodes.filter((node) => one("title", node).textContent.toLowerCase().includes(wanted));
}

// Selects the first match, or the one after the selection.
function findAsset(onward) {
  const nodes = all(".node", pictures.at(-1));
  const found = matching(nodes).map((node) => node.dataset.select);
  const asked = search.value.trim() !== "";
  one("#matches").textContent = asked ? `${found.length} of ${nodes.length}` : "";
  if (asked && found.length) reveal(select(found[onward ? (found.indexOf(selected()) + 1) % found.length : 0]));
}

document.addEventListener("click", (event) => {
  const source = event.target.closest("[data-select]");
  if (!source) return;
  event.preventDefault();
  const node = select(source.dataset.select);
  if (!source.closest("#lineage")) one("#lineage").scrollIntoView();
  reveal(node);
  node.focus({ preventScroll: true });
});

views.forEach((button, index) => {
  button.addEventListener("click", () => {
    show(pictures[index]);
    const node = nodeIn(pictures[index], selected()) ?? one(".node", pictures[index]);
    reveal(select(node.dataset.select));
  });
});

search.addEventListener("input", () => {
  const nodes = all(".node");
  const found = new Set(matching(nodes));
  for (const node of nodes) node.classList.toggle("faded", !found.has(node));
  findAsset(false);
});
search.addEventListener("keydown", (event) => event.key === "Enter" && findAsset(true));

search.hidden = false;
show(pictures[0]);
reveal(select(selected()));
