// Elements, numbers and axes. Users' text reaches the page only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const palette = ["blue", "orange", "green", "pink", "purple", "yellow", "red"];
const colourOf = (index) => `color: var(--${palette[index % palette.length]})`;
const layerIndex = (name) => {
  const shown = new Set([...data.firing_rates, ...data.gradient_norms].map((series) => series.name));
  const names = data.layers.map((layer) => layer.name).filter((own) => shown.has(own));
  return Math.max(names.indexOf(name), 0);
};

function fill(element, attributes, children = []) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const label = (x, y, anchor, text, more = {}) =>
  svg("text", { x, y, "text-anchor": anchor, "dominant-baseline": "central", ...more }, text);
const note = (text) => html("p", { class: "muted note" }, text);

function table(head, rows) {
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, html("thead", {}, row("th", head)),
    html("tbody", {}, ...rows.map((cells) => row("td", cells))));
}

const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
const whole = (value) => value.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function number(value, digits = 4) {
  if (value === null) return "–";
  const rounded = Number(value.toPrecision(digits));
  const plain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return plain ? String(rounded) : rounded.toExponential().replace("e+", "e");
}

const percent = (value, digits = 4) => (value === null ? "–" : `${number(100 * value, digits)}%`);

function duration(seconds) {
  if (seconds < 1) return `${number(1000 * seconds, 3)} ms`;
  if (seconds < 60) return `${number(seconds, 3)} s`;
  return seconds < 7200 ? `${number(seconds / 60, 3)} min` : `${number(seconds / 3600, 3)} h`;
}

// A scale takes a value to its place from 0 to 1, and has round values for ticks.
function linearScale(low, high, { smallestStep = 0, widen = true } = {}) {
  if (high - low <= 1e-9 * Math.abs(high)) {
    const margin = smallestStep || Math.abs(high) / 2 || 1;
    [low, high] = [low === 0 ? 0 : low - margin, high + margin];
  }
  const wanted = Math.max((high - low) / 5, smallestStep);
  const unit = 10 ** Math.floor(Math.log10(wanted));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= wanted * (1 - 1e-9));
  if (widen) {
    [low, high] = [Math.floor(low / step + 1e-9) * step, Math.ceil(high / step - 1e-9) * step];
  }
  const ticks = [];
  for (let k = Math.ceil(low / step - 1e-9); k <= high / step + 1e-9; ++k) ticks.push(k * step);
  return { ticks, place: (value) => (value - low) / (high - low) };
}

// Zero lies on the lower edge.
function logScale(low, high) {
  const first = Math.floor(Math.log10(low));
  const last = Math.max(Math.ceil(Math.log10(high)), first + 1);
  const ticks = [];
  for (let k = last; k >= first; k -= Math.ceil((last - first) / 5)) ticks.push(10 ** k);
  const place = (value) => (value > 0 ? (Math.log10(value) - first) / (last - first) : 0);
  return { ticks, place, logarithmic: true };
}

function extent(allSeries) {
  const found = { low: Infinity, high: -Infinity, lowPositive: Infinity };
  for (const value of allSeries.flatMap((series) => series.values)) {
    if (value === null) continue;
    found.low = Math.min(found.low, value);
    found.high = Math.max(found.high, value);
    if (value > 0) found.lowPositive = Math.min(found.lowPositive, value);
  }
  return found;
}

// Logarithmic where the values span more than a linear axis can show.
function scaleFor(allSeries) {
  const { low, high, lowPositive } = extent(allSeries);
  return low >= 0 && high > 30 * lowPositive ? logScale(lowPositive, high) : linearScale(low, high);
}

// Axes in a picture of this size. x() and y() take values to its coordinates.
function frame({ width, height, title, xScale, yScale, xText, yText }) {
  const box = { left: 50, right: width - 12, top: 10, bottom: height - 22 };
  const x = (value) => box.left + xScale.place(value) * (box.right - box.left);
  const y = (value) => box.bottom - yScale.place(value) * (box.bottom - box.top);
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    svg("rect", { class: "plot", x: box.left, y: box.top, width: box.right - box.left,
      height: box.bottom - box.top }));
  for (const tick of yScale.ticks) {
    picture.append(svg("line", { class: "rule", x1: box.left, x2: box.right, y1: y(tick), y2: y(tick) }),
      label(box.left - 6, y(tick), "end", yText(tick)));
  }
  for (const tick of xScale.ticks) picture.append(label(x(tick), height - 9, "middle", xText(tick)));
  return { picture, box, x, y };
}
