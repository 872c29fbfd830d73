// A view: it holds what the user has set, sends that with each event, and draws the answer.

import { Chart } from "./chart.js";
import { control } from "./controls.js";
import { ask, element, showError } from "./page.js";

const DRAG = 4; // pixels: a shorter move is a click

export class View {
  constructor(name, spec) {
    Object.assign(this, { name, spec, points: spec.points, values: {}, actions: [], charts: new Map() });
    this.controls = new Map(spec.controls.map((each) => [each.name, control(each, (v) => this.set(each.name, v))]));
    this.figures = element("dl", { className: "figures" });
    this.panels = element("div", { className: "panels" });
    this.note = element("p", { className: "note" });
    this.code = element("pre");
    this.python = element("details", { hidden: true }, element("summary", {}, "The same in Python"), this.code);
    const buttons = spec.buttons.map((text, k) =>
      element("button", { className: k ? "" : "primary", onclick: () => this.update(text) }, text),
    );
    const controls = [...this.controls.values()].map((each) => each.root);
    this.root = element(
      "section",
      { className: "view", id: `${name}-view` },
      element("div", { className: "card stage" }, this.figures, this.panels, this.note, this.python),
      element(
        "div",
        { className: "card side" },
        element("h2", {}, spec.title),
        element("p", { className: "hint" }, spec.intro),
        ...controls,
        element("div", { className: "buttons" }, ...buttons),
      ),
    );
    this.update();
  }

  set(name, value) {
    this.values[name] = value;
    this.update();
  }

  // One request at a time. Moves that come meanwhile merge into the next; actions wait in line.
  async update(action) {
    if (action) this.actions.push({ action, cursor: this.cursor });
    else this.stale = true;
    if (this.root.ariaBusy === "true") return;
    this.root.ariaBusy = "true";
    let failure = "";
    while (this.stale || this.actions.length) {
      const event = { values: { ...this.values }, points: this.points, cursor: this.cursor, ...this.actions.shift() };
      this.stale &&= Boolean(event.action);
      try {
        this.draw(await ask(`views/${this.name}`, event), event);
        if (event.action) showError(failure);
      } catch (error) {
        showError((failure = error.message));
      }
    }
    this.root.ariaBusy = "false";
  }

  draw(scene, event) {
    // An action's result gives way to whatever the user has changed since.
    if (scene.points && this.points === event.points) this.points = scene.points;
    for (const [name, value] of Object.entries(scene.values ?? {})) {
      if (this.values[name] === event.values[name]) this.values[name] = value;
    }
    for (const { name, value } of this.spec.controls) {
      this.controls.get(name).show(this.values[name] ?? value, scene.captions[name]);
      this.controls.get(name).root.hidden = scene.hidden.includes(name);
    }
    for (const panel of scene.panels) {
      const chart = this.charts.get(panel.name) ?? this.addChart(panel);
      chart.draw(panel);
      chart.drawPoints(panel.holds_points ? this.points : []);
    }
    const figure = ([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text));
    this.figures.replaceChildren(...Object.entries(scene.figures).map(figure));
    this.note.textContent = scene.note;
    this.code.textContent = scene.code;
    this.python.hidden = !scene.code;
  }

  addChart(panel) {
    const chart = new Chart(panel);
    this.charts.set(panel.name, chart);
    this.panels.append(chart.root);
    if (panel.holds_points) this.listen(chart);
    return chart;
  }

  listen(chart) {
    const { surface } = chart;
    let press = null;
    const edit = (points) => chart.drawPoints((this.points = points));

    surface.onpointerdown = (event) => {
      const index = chart.pointAt(event);
      if (event.button || (index < 0 && !chart.contains(event))) return;
      press = { index, x: event.clientX, y: event.clientY };
      surface.setPointerCapture(event.pointerId);
    };
    surface.onpointermove = (event) => {
      this.cursor = chart.placeOf(event);
      if (press) press.moved ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG;
      else surface.classList.toggle("over-point", chart.pointAt(event) >= 0);
      if (press?.moved && press.index >= 0 && this.spec.draggable) {
        edit(this.points.map((point, k) => (k === press.index ? [...this.cursor, point[2]] : point)));
      }
      this.update();
    };
    surface.onpointerup = (event) => {
      if (press && !press.moved) {
        this.cursor = chart.placeOf(event);
        if (press.index >= 0) edit(this.points.toSpliced(press.index, 1));
        this.update(press.index < 0 ? "click" : undefined);
      }
      press = null;
    };
    surface.onpointercancel = () => (press = null);
  }
}
