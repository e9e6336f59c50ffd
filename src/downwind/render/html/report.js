"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
const pictures = all(".picture");
const views = all(".views button");
const search = one("#search");
const shownPicture = () => pictures.find((picture) => !picture.hidden);
const selected = () => one(".panel:not([hidden])").dataset.node;
const nodeIn = (picture, number) => one(`.node[data-select="${number}"]`, picture);

function show(picture) {
  pictures.forEach((other, index) => {
    other.hidden = other !== picture;
    views[index]?.setAttribute("aria-pressed", other === picture);
  });
}

// The picture is one stop for the Tab key, however many assets it has.
function makeTabStop(node) {
  for (const other of all('.node[tabindex="0"]')) other.setAttribute("tabindex", "-1");
  node.setAttribute("tabindex", "0");
}

function reveal(node) {
  const picture = shownPicture();
  const frame = picture.getBoundingClientRect();
  const box = node.getBoundingClientRect();
  if (box.top < frame.top || box.bottom > frame.bottom) picture.scrollTop += box.top - frame.top - frame.height / 3;
  if (box.left < frame.left || box.right > frame.right) picture.scrollLeft += box.right - frame.right + 24;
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
  one(".node[aria-current]")?.removeAttribute("aria-current");
  node.setAttribute("aria-current", "true");
  lightPaths(panel);
  makeTabStop(node);
  return node;
}

const ARROWS = {
  ArrowRight: ["column", "row", 1],
  ArrowLeft: ["column", "row", -1],
  ArrowDown: ["row", "column", 1],
  ArrowUp: ["row", "column", -1],
};

// The nearest node in that direction, preferring those in the same row or column.
function neighbour(node, [along, across, sign]) {
  const ahead = (other) => sign * (other.dataset[along] - node.dataset[along]);
  const aside = (other) => Math.abs(other.dataset[across] - node.dataset[across]);
  const candidates = all(".node", shownPicture()).filter((other) => ahead(other) > 0);
  return candidates.sort((a, b) => aside(a) - aside(b) || ahead(a) - ahead(b))[0] ?? node;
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

document.addEventListener("keydown", (event) => {
  const node = event.target.closest(".node");
  if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" || event.key === " ") {
    select(node.dataset.select);
  } else if (event.key in ARROWS) {
    const next = neighbour(node, ARROWS[event.key]);
    makeTabStop(next);
    next.focus();
  } else {
    return;
  }
  event.preventDefault();
});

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
