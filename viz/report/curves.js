// The cards that show values by epoch. Each returns its element, and show(epoch) for its readouts.

const epochs = data.seconds.length;
const present = (series) => series.values.some((value) => value !== null);

// Keeps the lowest and the highest point of each column, so that a long run stays a short path. A
// value that is absent breaks the line.
function pathOf(values, { x, y }) {
  const stride = Math.ceil(values.length / 400);
  let path = "";
  let drawing = false;
  for (let first = 0; first < values.length; first += stride) {
    let [low, high] = [-1, -1];
    for (let i = first; i < Math.min(first + stride, values.length); ++i) {
      if (values[i] === null) continue;
      if (low < 0 || values[i] < values[low]) low = i;
      if (high < 0 || values[i] > values[high]) high = i;
    }
    if (low < 0) {
      drawing = false;
      continue;
    }
    for (const i of new Set([Math.min(low, high), Math.max(low, high)])) {
      const point = `${x(i + 1).toFixed(1)} ${y(values[i]).toFixed(1)}`;
      path += drawing ? `L${point}` : `M${point}h0`;
      drawing = true;
    }
  }
  return path;
}

function readout(output, value, text) {
  output.value = text(value);
  output.title = value ?? "";
}

function followPointer({ picture, box }, choose) {
  picture.addEventListener("pointermove", (event) => {
    const point = new DOMPoint(event.clientX, event.clientY)
      .matrixTransform(picture.getScreenCTM().inverse());
    const place = Math.min(Math.max((point.x - box.left) / (box.right - box.left), 0), 1);
    choose(1 + Math.round(place * (epochs - 1)));
  });
}

// Each of the series has a name, values, and the index of its colour.
function curvesCard({ id, title, about, series, text, scale }, choose) {
  const yScale = scale ?? scaleFor(series);
  const xScale = epochs > 1 ? linearScale(1, epochs, { smallestStep: 1, widen: false })
    : { ticks: [1], place: () => 0.5 };
  const axes = frame({ width: 420, height: 220, title, xScale, yScale, xText: whole, yText: text });
  const upright = (kind, epoch) => svg("line", { class: kind, x1: axes.x(epoch), x2: axes.x(epoch),
    y1: axes.box.top, y2: axes.box.bottom });
  const cursor = upright("cursor", 1);
  axes.picture.append(upright("best", data.best_epoch), cursor);
  followPointer(axes, choose);

  const legend = html("ul", { class: "legend" });
  const marks = series.map(({ name, values, colour }) => {
    const style = colourOf(colour);
    const dashes = colour >= palette.length ? `6 ${4 * Math.floor(colour / palette.length)}` : "none";
    const mark = { values, dot: svg("circle", { class: "dot", r: 4, style }), output: html("output") };
    axes.picture.append(svg("path", { class: epochs > 200 ? "curve long" : "curve", style,
      "stroke-dasharray": dashes, d: pathOf(values, axes) }), mark.dot);
    legend.append(html("li", {}, html("i", { style }), html("span", {}, name), mark.output));
    return mark;
  });

  function show(epoch) {
    fill(cursor, { x1: axes.x(epoch), x2: axes.x(epoch) });
    for (const { values, dot, output } of marks) {
      const value = values[epoch - 1];
      readout(output, value, text);
      fill(dot, value === null ? { r: 0 } : { r: 4, cx: axes.x(epoch), cy: axes.y(value) });
    }
  }
  const caption = note(yScale.logarithmic ? `${about} Log scale.` : about);
  const element = html("div", { id, class: "card" }, html("h2", {}, title), caption, axes.picture, legend);
  return { element, show };
}

// The layers' gradients in one epoch, on a scale that holds those of every epoch.
function flowCard(series) {
  const { high, lowPositive } = extent(series);
  const scale = high > 0 ? logScale(lowPositive / 2, high) : linearScale(0, 1);
  const rows = series.map(({ name, values, colour }) =>
    ({ name, values, bar: html("i", { style: colourOf(colour) }), output: html("output") }));
  const caption = note("");
  const element = html("div", { id: "gradient-flow", class: "card" },
    html("h2", {}, "Gradient flow"), caption,
    html("div", { class: "bars" }, ...rows.flatMap(({ name, bar, output }) =>
      [html("span", {}, name), html("div", { class: "track" }, bar), output])));

  function show(epoch) {
    caption.textContent = `Norms of epoch ${whole(epoch)}, first layer on top. Log scale.`;
    for (const { values, bar, output } of rows) {
      readout(output, values[epoch - 1], number);
      bar.style.width = `${100 * scale.place(values[epoch - 1] ?? 0)}%`;
    }
  }
  return { element, show };
}

function epochCards(choose) {
  const bySplit = (all) => all.map((series, colour) => ({ ...series, colour })).filter(present);
  const byLayer = (all) => all.map((series) => ({ ...series, colour: layerIndex(series.name) }));
  const gradients = byLayer(data.gradient_norms);
  const accuracy = bySplit(data.accuracy);
  const designs = [
    { id: "loss", title: "Loss", about: "Per sample. Dashes mark the best epoch.",
      series: bySplit(data.loss), text: number },
    { id: "accuracy", title: "Accuracy", about: "Training samples are scored as the network learns.",
      series: accuracy, text: percent,
      scale: accuracy.length > 0 ? linearScale(Math.min(extent(accuracy).low, 0.9), 1) : null },
    { id: "learning-rate", title: "Learning rate", about: "By epoch.", text: number,
      series: [{ name: "learning rate", values: data.learning_rate, colour: 4 }] },
    { id: "firing-rates", title: "Firing rates", about: "Spikes per neuron and step, in training.",
      series: byLayer(data.firing_rates), text: percent },
    { id: "gradient-norms", title: "Gradient norms", about: "Of each epoch's last step, before clipping.",
      series: gradients, text: number },
  ];
  const cards = designs.filter((design) => design.series.some(present))
    .map((design) => curvesCard(design, choose));
  return gradients.some(present) ? [...cards, flowCard(gradients)] : cards;
}
