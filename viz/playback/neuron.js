// The chosen neuron: its voltage against its threshold.
class NeuronView {
  constructor(player) {
    this.canvas = byId("trace");
    this.backdrop = new Backdrop();
    const choose = (track, index) =>
      player.choose(track, clamp(Math.round(index), 0, track.size - 1));
    byId("neuron-layer").onchange = (event) => {
      const track = this.tracks[event.target.selectedIndex];
      choose(track, NeuronView.busiest(track));
    };
    byId("neuron-index").onchange = (event) => choose(this.track, event.target.valueAsNumber || 0);
    byId("neuron-save").onclick = () => this.save(player.dtMs);
    onDrag(this.canvas, (x) => player.seek(this.axis.stepAt(x)));
  }

  /** Of those whose voltage is in the page, if any is. */
  static busiest(track) {
    const merit = (i) => (track.tape.present[i] ? track.counts[i] : -1);
    return track.counts.reduce((best, _, i) => (merit(i) > merit(best) ? i : best), 0);
  }

  offer(tracks) {
    this.tracks = tracks;
    byId("neuron").hidden = tracks.length === 0;
    byId("neuron-layer").replaceChildren(
      ...tracks.map((track) => element("option", "", track.name)),
    );
  }

  show(track, neuron) {
    Object.assign(this, { track, neuron, threshold: track.tape.threshold(neuron) });
    this.trace = track.tape.trace(neuron);
    this.spikes = [];
    if (this.trace) {
      this.trace.fired.forEach((fired, step) => fired && this.spikes.push(step));
    } else if (track.signal !== "analog") {
      track.forEach(
        0,
        track.frames - 1,
        (frame, n) => n === neuron && this.spikes.push(frame * track.stride),
      );
    }
    byId("neuron-layer").selectedIndex = this.tracks.indexOf(track);
    Object.assign(byId("neuron-index"), { max: track.size - 1, value: neuron });
    byId("neuron-save").disabled = !this.trace;
    const counted = track.signal !== "analog" && (this.trace || track.stride === 1);
    const facts = [track.position(neuron), counted && formatCount(this.spikes.length, "spike")];
    byId("neuron-facts").textContent = facts.filter(Boolean).join(" · ");
    byId("neuron-note").textContent = byId("neuron-note").title = this.explain();
  }

  explain() {
    const { track, trace } = this;
    if (!trace) {
      return `This page had no room for this voltage. To keep it, add --trace ${track.name}:${this.neuron}`;
    }
    const notes = ["Click any layer to choose a neuron."];
    // The 1.05 keeps the error from being rounded down.
    if (trace.error === Infinity)
      notes.push("Voltages in this layer blew up, and cannot all be shown.");
    else
      notes.push(
        trace.error
          ? `Voltages are within ${formatNumber(1.05 * trace.error, 2)}.`
          : "Voltages are exact.",
      );
    if (track.tape.marksSpikes)
      notes.push("That of a spike is not recorded, and is drawn at the threshold.");
    if (track.tape.adaptive) notes.push("The threshold is that at rest; spikes raise it.");
    return notes.join(" ");
  }

  save(dtMs) {
    const { voltages, fired } = this.trace;
    const rows = Array.from(voltages, (voltage, step) => {
      const ms = Number((step * this.track.timeFactor * dtMs).toPrecision(12));
      return `${ms},${Number.isNaN(voltage) ? "" : voltage},${fired[step]}\n`;
    });
    const href = URL.createObjectURL(
      new Blob(["t_ms,voltage,spike\n", rows.join("")], { type: "text/csv" }),
    );
    Object.assign(document.createElement("a"), {
      href,
      download: `${this.track.name}-${this.neuron}.csv`,
    }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }

  voltageAt(step) {
    const voltage = this.trace.voltages[step];
    return Number.isNaN(voltage) ? this.threshold : voltage;
  }

  /** The voltages at the bottom and the top of the plot, with room for spikes above. */
  range(first, last) {
    let [low, high] = [0, Number.isFinite(this.threshold) ? this.threshold : 0];
    for (let step = first; this.trace && step <= last; step++) {
      const voltage = this.voltageAt(step);
      if (Number.isFinite(voltage)) [low, high] = [Math.min(low, voltage), Math.max(high, voltage)];
    }
    const span = high - low || 1;
    return [low - 0.1 * span, high + 0.25 * span];
  }

  /** A line through every step, or through the extremes of the steps that share a pixel. */
  drawVoltage(pen, first, last) {
    const group = Math.ceil((last - first + 1) / (2 * this.axis.box.width));
    pen.beginPath();
    for (let start = first; start <= last; start += group) {
      let [lowest, highest] = [start, start];
      for (let step = start + 1; step < start + group && step <= last; step++) {
        if (this.voltageAt(step) < this.voltageAt(lowest)) lowest = step;
        if (this.voltageAt(step) > this.voltageAt(highest)) highest = step;
      }
      for (const step of [Math.min(lowest, highest), Math.max(lowest, highest)])
        pen.lineTo(this.x(step), this.y(this.voltageAt(step)));
    }
    Object.assign(pen, {
      strokeStyle: theme.yellow,
      lineWidth: theme.rem / (last - first > this.axis.box.width ? 13 : 8),
    });
    pen.stroke();
  }

  drawThreshold(pen, y) {
    const { box } = this.axis;
    Object.assign(pen, { strokeStyle: theme.pink, lineWidth: 1 });
    pen.setLineDash([5, 4]);
    pen.stroke(new Path2D(`M${box.x} ${y}h${box.width}`));
    pen.setLineDash([]);
    write(pen, "threshold", box.x + box.width + 0.4 * theme.rem, y, "left", theme.pink);
    write(
      pen,
      formatNumber(this.threshold),
      box.x + box.width + 0.4 * theme.rem,
      y + theme.rem,
      "left",
      theme.pink,
    );
  }

  /** The track's step at one of the input's. */
  ownStep(step) {
    return Math.min(Math.floor(step / this.track.timeFactor), this.track.steps - 1);
  }

  x(step) {
    const { box } = this.axis;
    return clamp(this.axis.x((step + 0.5) * this.track.timeFactor), box.x, box.x + box.width);
  }

  y(voltage) {
    return ((this.high - voltage) / (this.high - this.low)) * this.axis.box.height;
  }

  drawPlot(pen) {
    const { rem } = theme;
    const { box } = this.axis;
    const [first, last] = [this.ownStep(this.axis.first), this.ownStep(this.axis.last - 1)];
    [this.low, this.high] = this.range(first, last);
    const span = this.high - this.low;
    this.axis.draw(pen);
    for (const tick of ticks(this.low + span / 25, this.high - span / 12, box.height / rem / 1.2)) {
      const y = this.y(tick);
      fillBox(pen, theme.line, { ...box, y: Math.round(y), height: 1 }, tick === 0 ? 1 : 0.5);
      write(pen, formatNumber(tick), box.x - 0.4 * rem, y, "right");
    }
    if (this.trace) this.drawVoltage(pen, first, last);
    const mark = { y: 2, width: rem / 8, height: 0.1 * box.height };
    for (const step of this.spikes.filter((spike) => spike >= first && spike <= last)) {
      fillBox(pen, theme.green, { ...mark, x: this.x(step) - mark.width / 2 });
    }
  }

  draw(state) {
    const surface = prepare(this.canvas);
    if (!surface) return;
    const { pen, width, height } = surface;
    const { rem } = theme;
    const fires = Number.isFinite(this.threshold);
    const right = width - (fires ? 4.4 * rem : 0);
    this.axis = new TimeAxis(state.view, state.dtMs, 3.6 * rem, right, height);
    this.backdrop.draw(surface, [state.view, state.chosen], (own) => this.drawPlot(own));
    this.axis.drawNow(pen, state.step);
    if (fires) this.drawThreshold(pen, this.y(this.threshold));

    const now = this.ownStep(state.step);
    const voltage = this.trace?.voltages[now];
    const reading = Number.isFinite(voltage) ? [formatNumber(voltage)] : [];
    if (this.trace?.fired[now]) reading.push("spike");
    byId("neuron-now").value = reading.join(" · ");
    if (!this.trace) return;
    pen.fillStyle = theme.yellow;
    pen.beginPath();
    pen.arc(this.x(now), this.y(this.voltageAt(now)), rem / 4, 0, 2 * Math.PI);
    pen.fill();
  }
}
