// One panel of a scene, as SVG. It maps the data's units to pixels and back, and nothing more.

import { element } from "./page.js";

const MARGIN = { left: 56, right: 12, top: 8, bottom: 40 };
const COLOURS = { low: [96, 160, 220], high: [242, 160, 84] };

function svg(name, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function roundTicks([low, high], count) {
  const rough = (high - low) / Math.max(count, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.75 * rough);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
  return values.map((value) => [value, String(Number(value.toPrecision(12))).replace("-", "−")]);
}

const shortened = (name, pixels) => (7 * name.length > pixels ? `${name.slice(0, pixels / 7 - 1)}…` : name);

function shadingImage(rows) {
  const image = new ImageData(rows[0].length, rows.length);
  rows.toReversed().flat().forEach((share, k) => {
    image.data.set(share < 0.5 ? COLOURS.low : COLOURS.high, 4 * k);
    image.data[4 * k + 3] = 255 * Math.abs(2 * share - 1); // so even odds are blank
  });
  return image;
}

export class Chart {
  constructor(panel) {
    this.legend = element("div", { className: "legend" });
    this.shading = element("canvas", { hidden: true });
    [this.axes, this.marks, this.points] = [svg("g", { class: "axes" }), svg("svg"), svg("g")];
    this.surface = svg("svg", { role: "img" }, this.axes, this.marks, this.points);
    const frame = element("div", { className: "frame" }, this.shading, this.surface);
    this.root = element("figure", { className: `panel ${panel.shape}` }, this.legend, frame);
    this.root.dataset.panel = panel.name;
    this.root.classList.toggle("editable", panel.holds_points);
    this.size = { width: 0, height: 0 };
    this.drawnFrom = {};
    new ResizeObserver(([{ contentRect }]) => {
      this.size = contentRect;
      this.draw(this.panel);
      this.drawPoints(this.shownPoints);
    }).observe(frame);
  }

  // Pixels are measured from the top left corner of the plotting area.
  pixelX = (x) => (this.width * (x - this.panel.x.range[0])) / (this.panel.x.range[1] - this.panel.x.range[0]);
  pixelY = (y) => (this.height * (this.panel.y.range[1] - y)) / (this.panel.y.range[1] - this.panel.y.range[0]);
  at = (x, y) => `${this.pixelX(x).toFixed(1)},${Math.min(Math.max(this.pixelY(y), -1e5), 1e5).toFixed(1)}`;

  pixelOf(event) {
    const box = this.surface.getBoundingClientRect();
    return [event.clientX - box.left - this.left, event.clientY - box.top - MARGIN.top];
  }

  // The nearest place inside the axes, to two decimals.
  placeOf(event) {
    const [across, down] = this.pixelOf(event);
    const along = ([low, high], share) => Number((low + (high - low) * Math.min(Math.max(share, 0), 1)).toFixed(2));
    return [along(this.panel.x.range, across / this.width), along(this.panel.y.range, 1 - down / this.height)];
  }

  contains(event) {
    const [across, down] = this.pixelOf(event);
    return across >= 0 && across <= this.width && down >= 0 && down <= this.height;
  }

  // The index of the point under the pointer, or -1.
  pointAt(event) {
    const [across, down] = this.pixelOf(event);
    const gaps = this.shownPoints.map(([x, y]) => Math.hypot(this.pixelX(x) - across, this.pixelY(y) - down));
    const least = Math.min(...gaps);
    return least < (event.pointerType === "touch" ? 20 : 9) ? gaps.indexOf(least) : -1;
  }

  draw(panel) {
    this.panel = panel;
    this.drawLegend();
    if (!this.size.width) return;
    this.drawAxes();
    const shading = panel.marks.find((mark) => mark.kind === "shading");
    this.shading.hidden = !shading;
    if (shading) {
      const image = shadingImage(shading.rows);
      Object.assign(this.shading, { width: image.width, height: image.height });
      this.shading.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0); // stays off the GPU
    }
    const paths = panel.marks.filter((mark) => mark !== shading);
    this.marks.replaceChildren(...paths.map((m) => svg("path", { class: `${m.kind} ${m.role}`, d: this.path(m) })));
  }

  path({ kind, x, y, lower, upper }) {
    const places = (heights) => heights.map((height, k) => this.at(x[k], height));
    if (kind === "line") return `M${places(y).join(" ")}`;
    if (kind === "band") return `M${[...places(upper), ...places(lower).reverse()].join(" ")}Z`;
    if (kind === "dots") return places(y).map((place) => `M${place}h0`).join("");
    return x.map((each, k) => `M${this.at(each, lower[k])} ${this.at(each, upper[k])}`).join("");
  }

  drawPoints(points = []) {
    this.shownPoints = points;
    if (!this.size.width) return;
    const shapes = ["m-5,0a5,5 0 1 0 10,0a5,5 0 1 0 -10,0", "m-4.5,-4.5h9v9h-9z"];
    const paths = shapes.map((shape, label) => {
      const d = points.filter((point) => point[2] === label).map(([x, y]) => `M${this.at(x, y)}${shape}`);
      return svg("path", { class: `point class-${label}`, d: d.join("") });
    });
    this.points.replaceChildren(...paths);
  }

  // Whether this part was last drawn from the same values.
  unchanged(part, values) {
    const before = this.drawnFrom[part];
    this.drawnFrom[part] = JSON.stringify(values);
    return before === this.drawnFrom[part];
  }

  drawLegend() {
    const entries = new Map(this.panel.marks.filter((mark) => mark.label).map((m) => [m.label, `${m.kind} ${m.role}`]));
    if (this.unchanged("legend", [...entries])) return;
    const swatches = { band: "M0,1h18v10h-18z", line: "M0,6h18", dots: "M9,6h0", stems: "M9,0v12" };
    const swatch = (style) => svg("svg", {}, svg("path", { class: style, d: swatches[style.split(" ")[0]] }));
    this.legend.replaceChildren(...[...entries].map(([label, style]) => element("span", {}, swatch(style), label)));
  }

  drawAxes() {
    const { x, y } = this.panel;
    if (this.unchanged("axes", [x, y, this.size.width, this.size.height])) return;
    const height = (this.height = this.size.height - MARGIN.top - MARGIN.bottom);
    const levels = y.ticks ?? roundTicks(y.range, height / 55);
    const left = (this.left = Math.max(MARGIN.left, 26 + 7 * Math.max(...levels.map(([, text]) => text.length))));
    const width = (this.width = this.size.width - left - MARGIN.right);
    const parts = [];
    for (const [value, text] of x.ticks ?? roundTicks(x.range, width / 90)) {
      const across = this.pixelX(value);
      parts.push(svg("path", { d: `M${across},0v${height}` }), svg("text", { x: across, y: height + 16 }, text));
    }
    for (const [value, text] of levels) {
      const down = this.pixelY(value);
      parts.push(svg("path", { d: `M0,${down}h${width}` }), svg("text", { class: "level", x: -7, y: down + 4 }, text));
    }
    this.axes.replaceChildren(
      ...parts,
      svg("rect", { width, height }),
      svg("text", { class: "name", x: width / 2, y: height + 34 }, shortened(x.label, width)),
      svg("text", { class: "name", transform: `translate(${14 - left},${height / 2}) rotate(-90)` }, shortened(y.label, Math.max(height, 90))),
    );
    for (const group of [this.axes, this.points]) group.setAttribute("transform", `translate(${left},${MARGIN.top})`);
    const area = { x: left, y: MARGIN.top, width, height };
    for (const [key, value] of Object.entries(area)) this.marks.setAttribute(key, value);
    Object.assign(this.shading.style, { left: `${left}px`, top: `${MARGIN.top}px`, width: `${width}px`, height: `${height}px` });
    this.surface.ariaLabel = `${y.label} against ${x.label}`;
  }
}
