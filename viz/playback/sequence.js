// The cards of a sound or a series: its signal, and the answers at each step. See viz/signal.hpp.

/** A plot over the steps in view. Subclasses have paint(pen). */
class SequenceCard {
  constructor(id, title, note, player) {
    this.card = byId("panel").content.firstElementChild.cloneNode(true);
    this.card.id = id;
    this.card.querySelector("h2").textContent = title;
    this.note = this.card.querySelector(".note");
    this.note.textContent = this.note.title = note;
    this.card.querySelector(".maps").remove();
    this.canvas = this.card.querySelector("canvas");
    this.canvas.setAttribute("aria-label", `${title} over time`);
    this.backdrop = new Backdrop();
    onDrag(this.canvas, (x) => player.seek(this.axis.stepAt(x)));
  }

  draw(state) {
    const surface = prepare(this.canvas);
    if (!surface) return;
    this.axis = new TimeAxis(state.view, state.dtMs, 0, surface.width, surface.height);
    this.backdrop.draw(surface, [state.view], (pen) => {
      this.axis.draw(pen);
      this.paint(pen);
    });
    this.axis.drawNow(surface.pen, state.step);
  }

  /** Calls visit(index) for those of `count` items of `steps` steps that are in view or beside it. */
  inView(count, steps, visit) {
    const last = Math.min(Math.ceil(this.axis.last / steps), count - 1);
    for (let i = Math.max(Math.floor(this.axis.first / steps) - 1, 0); i <= last; i++) visit(i);
  }

  /** Lane `index` of `count`, fitted to the numbers. Returns where each of them goes. */
  lane(pen, index, count, numbers, name) {
    const height = this.axis.box.height / count;
    const top = index * height;
    const finite = numbers.filter(Number.isFinite);
    const low = finite.reduce((a, b) => Math.min(a, b), Infinity);
    const high = finite.reduce((a, b) => Math.max(a, b), -Infinity);
    if (index > 0) fillBox(pen, theme.line, { ...this.axis.box, y: Math.round(top), height: 1 });
    const range = finite.length ? `${formatNumber(low, 3)} to ${formatNumber(high, 3)}` : "";
    const room = height > 2 * theme.rem ? theme.rem : 0;
    if (room) write(pen, name ? `${name}: ${range}` : range, 4, top + 0.6 * theme.rem, "left");
    const share = (x) => (high > low ? (x - low) / (high - low) : 0.5);
    return (x) => top + room + (0.95 - 0.9 * share(x)) * (height - room);
  }
}

class SignalCard extends SequenceCard {
  constructor(signal, player) {
    const { channels, shown, rateHz } = signal;
    const parts = [shown < channels ? `${shown} of ${channels} channels` : formatCount(shown, "channel")];
    if (rateHz > 0) parts.push(`${formatNumber(rateHz, 6)} Hz`);
    super("signal", "Signal", parts.join(" · "), player);
    this.signal = signal;
    this.card.style.flexGrow = clamp(shown / 2, 1, 2);
  }

  paint(pen) {
    const { extremes, shown, names, stepsPerColumn } = this.signal;
    Object.assign(pen, { strokeStyle: theme.blue, lineWidth: 1 });
    for (let channel = 0; channel < shown; channel++) {
      const own = extremes.filter((_, i) => Math.floor(i / 2) % shown === channel);
      const y = this.lane(pen, channel, shown, own, names[channel]);
      pen.beginPath();
      this.inView(own.length / 2, stepsPerColumn, (i) => {
        const x = this.axis.x((i + 0.5) * stepsPerColumn);
        pen.lineTo(x, y(own[2 * i]));
        pen.lineTo(x, y(own[2 * i + 1]));
      });
      pen.stroke();
    }
  }
}

class TimelineCard extends SequenceCard {
  constructor(timeline, player) {
    const { classes, score, width } = timeline;
    const { outputs, horizon } = player.data;
    const title = classes ? "Classes" : horizon ? "Forecast" : "Values";
    const parts = horizon ? [`${formatCount(horizon, "step")} ahead`] : [];
    const steps = formatCount(score.steps, "step");
    if (score.steps === 0) parts.push("the truth is not known");
    else if (classes) parts.push(`${((100 * score.correct) / score.steps).toFixed(1)}% of ${steps} right`);
    else parts.push(`RMS error ${formatNumber(score.rmse, 3)} over ${steps}`);
    if (!classes && width < outputs) parts.push(`${width} of ${outputs} outputs`);
    super("timeline", title, parts.join(" · "), player);
    Object.assign(this, { timeline, scores: player.scores });
    if (classes) return;
    this.card.style.flexGrow = clamp(width, 1.5, 2.5);
    const heading = this.card.querySelector(".heading");
    heading.append(element("span", "key answer", "answer"));
    if (score.steps > 0) heading.append(element("span", "key truth", "truth"));
  }

  paint(pen) {
    if (this.timeline.classes) this.paintClasses(pen);
    else this.paintValues(pen);
  }

  /** The labels above the predictions, with a red mark between them where they differ. */
  paintClasses(pen) {
    const { answers, truth } = this.timeline;
    const { height } = this.axis.box;
    if (truth.length === 0) {
      this.paintBand(pen, answers, "prediction", 0, height);
      return;
    }
    this.paintBand(pen, truth, "label", 0, 0.44 * height);
    this.paintBand(pen, answers, "prediction", 0.56 * height, 0.44 * height);
    const wrong = truth.map((label, i) => (Number.isNaN(label) || label === answers[i] ? NaN : 1));
    for (const { x, width } of this.stretches(wrong))
      fillBox(pen, theme.red, { x, y: 0.47 * height, width, height: 0.06 * height });
  }

  /** The stretches in view over which the points are the same number. */
  stretches(points) {
    const { stride } = this.timeline;
    const found = [];
    this.inView(points.length, stride, (i) => {
      if (Number.isNaN(points[i])) return;
      const x = Math.max(this.axis.x(i * stride), 0);
      if (found.length === 0 || points[i] !== points[i - 1]) found.push({ value: points[i], x });
      const end = Math.min(this.axis.x((i + 1) * stride), this.axis.box.width);
      found.at(-1).width = end - found.at(-1).x;
    });
    return found;
  }

  paintBand(pen, points, title, top, room) {
    write(pen, title, 4, top + 0.6 * theme.rem, "left");
    const [y, height] = [top + 1.2 * theme.rem, Math.max(room - 1.2 * theme.rem, 2)];
    for (const { value, x, width } of this.stretches(points)) {
      fillBox(pen, theme.classColour(value), { x, y, width, height }, 0.85);
      const name = this.scores.name(value);
      if (pen.measureText(name).width + 2 < width)
        write(pen, name, x + width / 2, y + height / 2, "center", theme.card);
    }
  }

  paintValues(pen) {
    const { answers, truth, width, stride } = this.timeline;
    for (let output = 0; output < width; output++) {
      const [own, wanted] = [answers, truth].map((all) => all.filter((_, i) => i % width === output));
      const y = this.lane(pen, output, width, [...own, ...wanted], this.scores.classes[output]);
      for (const [points, colour] of [[wanted, theme.green], [own, theme.orange]]) {
        Object.assign(pen, { strokeStyle: colour, lineWidth: theme.rem / 10 });
        pen.beginPath();
        this.inView(points.length, stride, (i) => pen.lineTo(this.axis.x((i + 1) * stride - 0.5), y(points[i])));
        pen.stroke();
      }
    }
  }
}
