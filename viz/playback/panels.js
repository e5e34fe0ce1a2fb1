// The cards of the input and the layers.
class Panel {
  constructor(track, player) {
    this.track = track;
    this.card = byId("panel").content.firstElementChild.cloneNode(true);
    this.card.dataset.track = track.name;
    const part = (selector) => this.card.querySelector(selector);
    part("h2").textContent = track.isInput ? { input: "Input", features: "Features" }[track.name] : track.name;
    const total =
      track.signal === "analog"
        ? ""
        : ` · ${formatCount(track.total, track.description === "events" ? "event" : "spike")}`;
    part(".note").append(this.describe(), element("span", "total", total));
    part(".note").title = part("h2").title = `${track.name}: ${part(".note").textContent}`;

    this.views = [new RasterView(part(".raster canvas"), track)];
    if (track.hasMaps) this.views.push(new MapsView(part(".maps canvas"), track));
    for (const view of this.views) this.listen(view, player);
    part(".maps").hidden = !track.hasMaps;
    part(".raster").hidden = track.hasMaps && !track.isInput;
    if (track.isInput)
      part(".maps").style.aspectRatio = this.views[1]?.tiles === 1 ? track.width / track.height : 1;

    part(".switch").hidden = !track.hasMaps;
    part(".switch").onclick = () => {
      for (const plot of this.card.querySelectorAll(".plot")) plot.hidden = !plot.hidden;
      player.invalidate();
    };
    part(".enlarge").onclick = () => {
      this.card.classList.toggle("enlarged");
      byId("layers").scrollTop = 0;
      player.invalidate();
    };
  }

  /** What is missing comes first, since a narrow card cuts off the rest. */
  describe() {
    const { track } = this;
    const parts = [];
    if (track.stride > 1) parts.push(`${track.stride} steps to a frame`);
    if (track.tape && track.tape.kept < track.size) {
      parts.push(`voltages of ${track.tape.kept.toLocaleString("en-US")} only`);
    }
    parts.push(track.shapeText);
    if (track.description !== "events") parts.push(track.description);
    return parts.join(" · ");
  }

  listen(view, player) {
    const { track } = this;
    const { canvas } = view;
    canvas.setAttribute(
      "aria-label",
      `${track.name}, as ${view instanceof MapsView ? "maps" : "a raster"}`,
    );
    if (!track.tape) {
      if (view instanceof RasterView) onDrag(canvas, (x) => player.seek(view.axis.stepAt(x)));
      else canvas.style.cursor = "default";
      return;
    }
    const tip = byId("tip");
    const neuronOf = (event) => view.neuronAt(event.offsetX, event.offsetY);
    // A click has rounded coordinates, and might not choose the neuron that the tip names.
    canvas.onpointerup = (event) => {
      if (event.button === 0 && neuronOf(event) !== null) player.choose(track, neuronOf(event));
    };
    canvas.onpointerleave = () => (tip.hidden = true);
    canvas.onpointermove = (event) => {
      const neuron = neuronOf(event);
      tip.hidden = neuron === null;
      tip.textContent = `${track.name}:${neuron}${track.tape.present[neuron] ? "" : " (spikes only)"}`;
      Object.assign(tip.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
    };
  }

  draw(state) {
    this.card.classList.toggle("chosen", state.chosen?.track === this.track);
    for (const view of this.views) view.draw(state);
  }
}

/** In reading order, in rows of about equal weight. A raster wants to be wider than maps do. */
function arrange(panels) {
  const weights = panels.map((panel) => (panel.track.hasMaps ? 1 : 1.4));
  const total = weights.reduce((a, b) => a + b, 0);
  const stacked = panels.length <= 3 && panels.every((panel) => !panel.track.hasMaps);
  const count = stacked ? panels.length : Math.max(Math.round(Math.sqrt(0.65 * total)), 1);
  const rows = Array.from({ length: count }, () => element("div", "row"));
  let before = 0;
  panels.forEach((panel, i) => {
    panel.card.style.flexGrow = weights[i];
    rows[Math.floor(((before + weights[i] / 2) / total) * count)].append(panel.card);
    before += weights[i];
  });
  return rows;
}
