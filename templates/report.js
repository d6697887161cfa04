// Filtering, sorting and following links. Without it the page shows everything, one part after another.
"use strict";

document.documentElement.classList.add("js");

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return Array.from(parent.querySelectorAll(selector));
}

/**
 * Whether `text` has `word` in it, as it is written or as a regular expression.
 * @param {string} word
 * @param {string} text
 * @returns {boolean}
 */
function matches(word, text) {
  try {
    return text.toLowerCase().includes(word.toLowerCase()) || new RegExp(word, "i").test(text);
  } catch (error) {
    return false;
  }
}

/**
 * Shows the items of a section whose name or tags match every word of the query.
 * @param {Element} section
 * @param {string} query
 */
function filter(section, query) {
  const items = all(section, "[data-name]");
  for (const item of items) {
    const texts = [item.dataset.name, ...all(item, ".tag").map((tag) => tag.textContent)];
    item.hidden = !query.split(/\s+/).every((word) => texts.some((text) => matches(word, text || "")));
  }
  const shown = items.filter((item) => !item.hidden).length;
  for (const output of all(section, "output")) {
    output.textContent = query ? `${shown} of ${items.length}` : "";
  }
}

/**
 * Sorts by the button's column, and the other way round on a second click. Gaps go last.
 * @param {HTMLElement} button
 * @param {HTMLElement} list
 */
function sort(button, list) {
  const key = button.dataset.sort || "name";
  const rising = button.dataset.order ? button.dataset.order === "falling" : key === "name";
  for (const other of all(list, "[data-order]")) delete other.dataset.order;
  button.dataset.order = rising ? "rising" : "falling";
  const rows = all(list, ".case").sort((first, second) => {
    const [a, b] = [first.dataset[key] || "", second.dataset[key] || ""];
    if (!a || !b) return Number(!a) - Number(!b);
    const order = key === "name" ? a.localeCompare(b, "en", { numeric: true }) : Number(a) - Number(b);
    return rising ? order : -order;
  });
  list.append(...rows);
}

/** Brings what the address names into view: its record, past any filter, and opened. */
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  const view = location.hash ? target && target.closest(".view") : document.querySelector(".view");
  if (view) {
    for (const part of all(document, "[data-view]")) {
      part.classList.toggle("current", part.dataset.view === view.id);
    }
  }
  document.body.classList.toggle("in-history", Boolean(target && target.closest("#history")));
  if (!target) return;
  const section = target.closest(".filtered");
  if (section && target.hidden) {
    for (const input of section.querySelectorAll("input")) input.value = "";
    filter(section, "");
  }
  if (target instanceof HTMLDetailsElement) target.open = true;
  if (target === view) scrollTo(0, 0);
  else target.scrollIntoView();
}

addEventListener("hashchange", reveal);
addEventListener("DOMContentLoaded", () => {
  for (const section of all(document, ".filtered")) {
    for (const input of section.querySelectorAll("input")) {
      input.addEventListener("input", () => filter(section, input.value.trim()));
    }
  }
  for (const list of all(document, ".cases")) {
    for (const button of all(list, "[data-sort]")) {
      button.addEventListener("click", () => sort(button, list));
    }
  }
  reveal();
});

// A link to where the address already points fires no event of its own.
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (link && link.href === location.href) reveal();
});
