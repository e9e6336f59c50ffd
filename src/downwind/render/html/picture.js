"use strict";

// What every picture does. The script of its page says what it means to `select` a node.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
const pictures = all(".picture");
const shownPicture = () => pictures.find((picture) => !picture.hidden);
const nodeIn = (picture, number) => one(`.node[data-select="${number}"]`, picture);

// The picture is one stop for the Tab key, however many assets it has.
function makeTabStop(node) {
  for (const other of all('.node[tabindex="0"]')) other.setAttribute("tabindex", "-1");
  node.setAttribute("tabindex", "0");
}

function markCurrent(node) {
  one(".node[aria-current]")?.removeAttribute("aria-current");
  node?.setAttribute("aria-current", "true");
  makeTabStop(node ?? one(".node", shownPicture()));
}

function reveal(node) {
  const picture = shownPicture();
  const frame = picture.getBoundingClientRect();
  const box = node.getBoundingClientRect();
  if (box.top < frame.top || box.bottom > frame.bottom) picture.scrollTop += box.top - frame.top - frame.height / 3;
  if (box.left < frame.left || box.right > frame.right) picture.scrollLeft += box.right - frame.right + 24;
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

document.addEventListener("keydown", (event) => {
  const node = event.target.closest(".node");
  if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" || event.key === " ") {
    select(node.dataset.select)?.focus();
  } else if (event.key in ARROWS) {
    const next = neighbour(node, ARROWS[event.key]);
    makeTabStop(next);
    next.focus();
  } else {
    return;
  }
  event.preventDefault();
});
