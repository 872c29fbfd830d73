// The tabs. Each view is built when it is first opened, and keeps its state.

import { startFilePage } from "./file.js";
import { ask, byId, element, showError } from "./page.js";
import { View } from "./view.js";

const described = await ask("views");
const nav = document.querySelector("nav");
const pages = new Map([["file", byId("file-page")]]);

nav.prepend(...Object.entries(described).map(([name, view]) => element("a", { href: `#${name}` }, view.title)));

function open() {
  const wanted = location.hash.slice(1);
  const name = wanted === "file" || Object.hasOwn(described, wanted) ? wanted : Object.keys(described)[0];
  if (!pages.has(name)) {
    pages.set(name, new View(name, described[name]).root);
    document.querySelector("main").append(pages.get(name));
  }
  for (const [each, page] of pages) page.hidden = each !== name;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  showError("");
}

addEventListener("hashchange", open);
open();
startFilePage();
