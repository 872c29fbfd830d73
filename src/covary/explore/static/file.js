// The page for the user's own table. The server holds the table and the fit, so a reload loses nothing.

import { ask, byId, element, request, showError } from "./page.js";
import { View } from "./view.js";

const POLL = 250; // milliseconds
let chosen = null; // the file, to be read again if the options change

const guarded = (work) => async (event) => {
  showError("");
  await work(event).catch((error) => showError(error.message));
};
const item = (text, warning) => element("li", { className: warning ? "warning" : "" }, text);
const notices = (texts) => texts.map((text) => item(text, true));
const boxes = () => [...byId("inputs").querySelectorAll("input")];
const reading = (file) => new URLSearchParams([...new FormData(byId("reading")), ["name", file?.name ?? ""]]);

// Forgetting the file lets the same one be picked again once it is corrected.
function take(input) {
  const [file] = input.files;
  input.value = "";
  return file;
}

function showTable({ name, rows, columns, preview, notices: heard }) {
  const row = (kind, cells) => element("tr", {}, ...cells.map((cell) => element(kind, {}, cell)));
  const header = row("th", columns.slice(0, preview[0].length));
  byId("preview").replaceChildren(
    element("p", {}, element("b", {}, name), `: ${rows.toLocaleString("en")} rows and ${columns.length} columns`),
    element("div", { className: "scrolls" }, element("table", {}, header, ...preview.map((cells) => row("td", cells)))),
    element("ul", {}, ...notices(heard)),
  );
  byId("choose").hidden = false;
  if (JSON.stringify(columns) === JSON.stringify(boxes().map((box) => box.value))) return; // the choices stand
  byId("target").replaceChildren(...columns.map((column) => new Option(column, column)));
  byId("target").selectedIndex = columns.length - 1;
  const box = (value) => element("label", {}, element("input", { type: "checkbox", checked: true, value }), value);
  byId("inputs").replaceChildren(...columns.map(box));
  hideTarget();
}

// After a reload, the form must say what the model was fitted with.
function showChoices({ target, inputs, likelihood }) {
  byId("target").value = target;
  byId("likelihood").value = likelihood;
  for (const box of boxes()) box.checked = inputs.includes(box.value);
  hideTarget();
}

function hideTarget() {
  for (const box of boxes()) box.parentElement.hidden = box.value === byId("target").value;
}

function showFit({ title, verdict, summary, notices: heard, pictures, view }) {
  byId("fit-title").textContent = title;
  byId("verdict").replaceChildren(...verdict.map(({ text, warning }) => item(text, warning)), ...notices(heard));
  byId("summary").textContent = summary;
  const picture = (png) => element("img", { src: `data:image/png;base64,${png}`, alt: "The fit" });
  byId("pictures").replaceChildren(...pictures.map(picture));
  byId("what-if").replaceChildren(new View("what-if", view).root);
  byId("download-notices").replaceChildren();
}

// Shows the server's state, and goes on asking while a fit runs.
async function follow(state) {
  for (;;) {
    byId("activity").textContent = state.activity;
    byId("busy").hidden = byId("stop").hidden = !state.activity;
    byId("fit").disabled = Boolean(state.activity);
    byId("result").hidden = !state.fit || Boolean(state.activity);
    if (!state.activity) break;
    await new Promise((resume) => setTimeout(resume, POLL));
    state = await ask("file");
  }
  if (state.fit) showFit(state.fit);
  if (state.error) showError(state.error);
}

async function open(state) {
  if (state.table) showTable(state.table);
  if (state.choices) showChoices(state.choices);
  await follow(state);
}

async function upload(file) {
  if (!file) return;
  chosen = file;
  await open(await ask(`file?${reading(file)}`, file));
}

// The server keeps no upload, so the page sends it again. The command's own file is still on the disk.
async function reread() {
  await (chosen ? upload(chosen) : open(await ask(`reread?${reading()}`, {})));
}

async function fit(event) {
  event.preventDefault();
  const inputs = boxes().filter((box) => box.checked).map((box) => box.value);
  await follow(await ask("fit", { target: byId("target").value, inputs, likelihood: byId("likelihood").value }));
  byId("result").scrollIntoView({ behavior: "smooth" });
}

async function download(control, path, file) {
  control.disabled = true;
  byId("download-notices").replaceChildren(item("Working…"));
  try {
    const response = await request(path, file);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: response.headers.get("Content-Disposition").split('"')[1] }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    byId("download-notices").replaceChildren(...notices(JSON.parse(response.headers.get("X-Notices"))));
  } catch (error) {
    byId("download-notices").replaceChildren();
    throw error;
  } finally {
    control.disabled = false;
  }
}

export const startFilePage = guarded(async () => {
  byId("upload").onchange = guarded(({ target }) => upload(take(target)));
  byId("reading").onchange = guarded(reread);
  byId("target").onchange = hideTarget;
  byId("choose").onsubmit = guarded(fit);
  byId("stop").onclick = guarded(() => ask("stop", {}));
  byId("other").onchange = guarded(({ target }) => {
    const file = take(target);
    return download(target, `predictions?${reading(file)}`, file);
  });
  for (const button of document.querySelectorAll("[data-download]")) {
    button.onclick = guarded(() => download(button, button.dataset.download));
  }
  await open(await ask("file"));
});
