// What the views share: colours, canvases, numbers and the axis of time.

const byId = (id) => document.getElementById(id);
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const formatCount = (n, noun) => `${n.toLocaleString("en-US")} ${noun}${n === 1 ? "" : "s"}`;

function formatNumber(x, digits = 4) {
  if (Number.isNaN(x)) return "–";
  const whole = Number.isInteger(x) && Math.abs(x) < 1e9;
  return String(whole ? x : Number(x.toPrecision(digits))).replace("-", "−");
}

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** The stylesheet's colours, as text and in `rgb`, and its font. */
const theme = {
  rgb: {},

  read() {
    const style = getComputedStyle(document.body);
    for (const name of [
      "card",
      "plot",
      "line",
      "text",
      "muted",
      "blue",
      "orange",
      "green",
      "pink",
      "purple",
      "yellow",
      "red",
    ]) {
      this[name] = style.getPropertyValue(`--${name}`).trim();
      this.rgb[name] = [1, 3, 5].map((at) => parseInt(this[name].slice(at, at + 2), 16));
    }
    this.rem = parseFloat(style.fontSize);
    this.font = `${0.8 * this.rem}px ${style.fontFamily}`;
  },

  classColour(index) {
    const own = [this.blue, this.orange, this.green, this.purple, this.yellow, this.pink];
    return own[index] ?? `hsl(${(137.5 * index) % 360} 45% 55%)`;
  },

  /** The colours of a track's positive and negative values. */
  inks(track) {
    return [
      track.isInput ? this.rgb.orange : this.rgb.green,
      track.isInput ? this.rgb.blue : this.rgb.pink,
    ];
  },
};

/** Clears a canvas, with one pixel for each of the screen's. Drawing is then in CSS pixels. */
function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  if (!width || !height) return null;
  const [columns, rows] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows)
    [canvas.width, canvas.height] = [columns, rows];
  const pen = canvas.getContext("2d");
  pen.setTransform(columns / width, 0, 0, rows / height, 0, 0);
  pen.clearRect(0, 0, width, height);
  Object.assign(pen, { font: theme.font, textBaseline: "middle", lineJoin: "round" });
  return { pen, width, height };
}

function fillBox(pen, colour, { x, y, width, height }, alpha = 1) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: alpha });
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = 1;
}

function write(pen, text, x, y, align, colour = theme.muted) {
  Object.assign(pen, { fillStyle: colour, textAlign: align });
  pen.fillText(text, x, y);
}

/** Pixels that are set one by one, and then drawn like an image. */
class Bitmap {
  constructor(width, height) {
    this.canvas = Object.assign(document.createElement("canvas"), { width, height });
    this.image = new ImageData(width, height);
  }

  set(pixel, rgb, alpha) {
    const { data } = this.image;
    data[4 * pixel] = rgb[0];
    data[4 * pixel + 1] = rgb[1];
    data[4 * pixel + 2] = rgb[2];
    data[4 * pixel + 3] = 255 * alpha;
  }

  flush() {
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
  }
}

/** What stays the same from frame to frame. paint(pen) is called only when a key has changed. */
class Backdrop {
  canvas = document.createElement("canvas");

  draw({ pen, width, height }, keys, paint) {
    const all = [...keys, pen.canvas.width, pen.canvas.height, theme.plot, theme.rem];
    if (all.some((key, i) => key !== this.keys?.[i])) {
      Object.assign(this.canvas, { width: pen.canvas.width, height: pen.canvas.height });
      const own = this.canvas.getContext("2d");
      own.setTransform(pen.getTransform());
      Object.assign(own, {
        font: pen.font,
        textBaseline: pen.textBaseline,
        lineJoin: pen.lineJoin,
      });
      paint(own);
    }
    this.keys = all;
    pen.drawImage(this.canvas, 0, 0, width, height);
  }
}

/** Multiples of 1, 2 or 5 times a power of ten, at most about `count` of them. */
function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, i) => (first + i) * step || 0,
  );
}

/** The steps from view.first to before view.last, across a box with room for labels below it. */
class TimeAxis {
  constructor(view, dtMs, x, width, height) {
    Object.assign(this, view, { dtMs });
    this.box = {
      x,
      y: 0,
      width: Math.max(width - x, 1),
      height: Math.max(height - 1.15 * theme.rem, 1),
    };
  }

  x(step) {
    return this.box.x + ((step - this.first) / (this.last - this.first)) * this.box.width;
  }

  stepAt(x) {
    const step = this.first + ((x - this.box.x) / this.box.width) * (this.last - this.first);
    return clamp(Math.floor(step), this.first, this.last - 1);
  }

  draw(pen) {
    const { box, dtMs } = this;
    fillBox(pen, theme.plot, box);
    const [unit, ms] = this.last * dtMs >= 10000 ? ["s", 1000] : ["ms", 1];
    const y = box.height + 0.7 * theme.rem;
    const right = box.x + box.width;
    write(pen, unit, right, y, "right");
    for (const time of ticks(
      (this.first * dtMs) / ms,
      (this.last * dtMs) / ms,
      box.width / theme.rem / 3.6,
    )) {
      const x = this.x((time * ms) / dtMs);
      const text = formatNumber(time, 8);
      const half = pen.measureText(text).width / 2;
      fillBox(pen, theme.line, { ...box, x: Math.round(x), width: 1 }, 0.5);
      if (x + half < right - 1.6 * theme.rem) write(pen, text, Math.max(x, half), y, "center");
    }
  }

  /** Fades what is still to come, and marks the present. */
  drawNow(pen, step) {
    const { box } = this;
    const x = clamp(this.x(step + 0.5), box.x, box.x + box.width);
    const future = Math.min(this.x(step + 1), box.x + box.width);
    fillBox(pen, theme.plot, { ...box, x: future, width: box.x + box.width - future }, 0.72);
    fillBox(pen, theme.text, { ...box, x: x - 0.75, width: 1.5 }, 0.8);
  }
}

/** Calls act(x, y) while the canvas is pressed. */
function onDrag(canvas, act) {
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    act(event.offsetX, event.offsetY);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) act(event.offsetX, event.offsetY);
  });
}
