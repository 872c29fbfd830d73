// A control's elements. `changed` hears the user, and `show` displays a value from the server.

import { element } from "./page.js";

const STEPS = 1000;

export function control(spec, changed) {
  const { inputs, show } = (spec.kind === "slider" ? slider : choice)(spec, changed);
  for (const input of inputs) input.ariaLabel = spec.label;
  const root = element("div", { className: `control ${spec.kind}` }, element("span", {}, spec.label), ...inputs);
  root.dataset.control = spec.name;
  show(spec.value);
  return { root, show };
}

function choice(spec, changed) {
  const select = element("select", {}, ...spec.options.map((text) => new Option(text, text)));
  select.onchange = () => changed(select.value);
  return { inputs: [select], show: (value) => (select.value = value) };
}

function slider(spec, changed) {
  const [warp, unwarp] = spec.log ? [Math.log, Math.exp] : [Number, Number];
  const [low, span] = [warp(spec.low), warp(spec.high) - warp(spec.low)];
  const steps = spec.whole ? span : STEPS;
  const range = element("input", { type: "range", min: 0, max: steps });
  const box = element("input", { type: "text", inputMode: "decimal" });
  const within = (value) => Math.min(Math.max(value, spec.low), spec.high);
  const rounded = (value) => {
    if (spec.whole) return Math.round(value);
    const digits = spec.log || !value ? 3 : Math.ceil(Math.log10(Math.abs(value) / span)) + 3;
    return Number(value.toPrecision(Math.min(Math.max(digits, 1), 15)));
  };
  let current;

  function show(value, caption) {
    current = value;
    if (document.activeElement !== range) range.value = (steps * (warp(value) - low)) / span;
    if (document.activeElement !== box) box.value = caption ?? Number(value.toPrecision(spec.log ? 3 : 10));
    box.readOnly = caption !== undefined;
  }

  range.oninput = () => {
    current = within(rounded(unwarp(low + (span * range.value) / steps)));
    if (!box.readOnly) box.value = current;
    changed(current);
  };
  box.onchange = () => {
    const typed = parseFloat(box.value.replace(",", "."));
    box.value = current = Number.isFinite(typed) ? within(typed) : current;
    changed(current);
  };
  return { inputs: [box, range], show };
}
