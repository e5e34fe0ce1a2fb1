// The answer so far, with a bar and a curve for each output. See viz/scores.hpp.
class ScoresView {
  static MOST_BARS = 20;
  static NOTES = {
    sum: "Sum of the output",
    maximum: "Peak of the output",
    firstSpike: "First spike, in ms",
    values: "Mean of the output",
    softmaxSum: "Mean softmax",
    eachStep: "Output at this step",
    forecast: "Forecast at this step",
  };

  constructor(data, player) {
    Object.assign(this, { decoding: data.decoding, outputs: data.outputs, classes: data.classes });
    this.classifies = this.decoding !== "values" && this.outputs > 1;
    if (data.horizon) this.decoding = "forecast";
    this.canvas = byId("curves");
    this.backdrop = new Backdrop();
    onDrag(this.canvas, (x) => player.seek(this.axis.stepAt(x)));
    byId("answer-title").textContent = this.classifies ? "Prediction" : "Values";
    byId("answer").hidden = !this.classifies;
  }

  name(output) {
    return this.classes[output] || String(output);
  }

  point(index) {
    return this.run.scores.subarray(index * this.outputs, (index + 1) * this.outputs);
  }

  /** Larger is better. */
  merit(score) {
    return Number.isNaN(score) ? -Infinity : this.decoding === "firstSpike" ? -score : score;
  }

  /** The first of the best outputs, or -1 while all are alike. */
  leader(scores) {
    const merits = Array.from(scores, (score) => this.merit(score));
    const best = merits.reduce((first, merit, i) => (merit > merits[first] ? i : first), 0);
    return merits.some((merit) => merit < merits[best]) ? best : -1;
  }

  show(run) {
    this.run = run;
    this.points = run.scores.length / this.outputs;
    const finite = run.scores.filter(Number.isFinite);
    this.low = finite.reduce((a, b) => Math.min(a, b), 0);
    this.high = finite.reduce((a, b) => Math.max(a, b), 0) || (this.low ? 0 : 1);
    const last = this.point(this.points - 1);
    const ranked = [...last.keys()].sort(
      (a, b) => this.merit(last[b]) - this.merit(last[a]) || a - b,
    );
    const shown = ranked.slice(0, ScoresView.MOST_BARS);
    if (ranked.indexOf(run.label) >= shown.length) shown[shown.length - 1] = run.label;
    this.bars = shown
      .sort((a, b) => a - b)
      .map((output) => {
        const bar = element("div", "bar");
        bar.append(
          element("span", "fill"),
          element("span", "name", this.name(output)),
          element("span", "score"),
        );
        bar.title = this.name(output);
        return { output, bar };
      });
    byId("bars").replaceChildren(...this.bars.map(({ bar }) => bar));
    byId("bars").style.flexBasis = `${2.2 * this.bars.length}rem`;
    const spikes = this.decoding === "sum" && run.tracks.at(-1).signal === "spikes";
    const some = this.outputs > this.bars.length ? `; ${this.bars.length} of ${this.outputs}` : "";
    byId("score-note").textContent =
      (spikes ? "Spikes so far" : ScoresView.NOTES[this.decoding]) + some;
  }

  /** The label of the run or, with a class for each step, of this one. -1 if it has none. */
  labelAt(step) {
    const { label, timeline } = this.run;
    if (!timeline?.classes) return label;
    const own = timeline.truth[Math.floor(step / timeline.stride)];
    return own >= 0 ? own : -1;
  }

  share(score) {
    return (score - this.low) / (this.high - this.low);
  }

  draw(state) {
    const { run } = this;
    const scores = this.point(Math.min(Math.floor(state.step / run.scoreStride), this.points - 1));
    let leader = this.classifies ? this.leader(scores) : -1;
    // The simulator breaks a near tie with more digits than the page has.
    const ended = state.step === run.steps - 1;
    if (this.classifies && ended) leader = run.prediction;
    const label = this.labelAt(state.step);
    byId("label").textContent = label >= 0 ? `label: ${this.name(label)}` : "";
    const answer = byId("answer");
    answer.textContent = answer.title = leader >= 0 ? this.name(leader) : ended ? "none" : "–";
    answer.className = leader < 0 ? "" : leader === label ? "right" : "known";
    answer.classList.toggle("long", answer.textContent.length > 9);
    for (const { output, bar } of this.bars) {
      const [zero, end] = [this.share(0), this.share(scores[output] || 0)];
      bar.classList.toggle("label", output === label);
      bar.classList.toggle("leads", output === leader);
      bar.firstChild.style.left = `${100 * Math.min(zero, end)}%`;
      bar.firstChild.style.width = `${100 * Math.abs(end - zero)}%`;
      bar.lastChild.textContent = formatNumber(scores[output]);
    }
    const surface = prepare(this.canvas);
    if (!surface) return;
    const whole = { first: 0, last: run.steps };
    this.axis = new TimeAxis(whole, state.dtMs, 0, surface.width, surface.height);
    this.backdrop.draw(surface, [run, leader, label], (pen) => this.drawCurves(pen, leader, label));
    this.axis.drawNow(surface.pen, state.step);
  }

  drawCurves(pen, leader, label) {
    const { run, axis } = this;
    axis.draw(pen);
    const skip = Math.ceil(this.points / axis.box.width);
    const others = this.bars.map(({ output }) => output).filter((output) => output !== leader);
    for (const output of leader < 0 ? others : [...others, leader]) {
      pen.beginPath();
      for (let i = (this.points - 1) % skip; i < this.points; i += skip) {
        const share = this.share(run.scores[i * this.outputs + output]);
        pen.lineTo(
          axis.x(Math.min((i + 1) * run.scoreStride, run.steps)),
          (0.97 - 0.94 * share) * axis.box.height,
        );
      }
      const leads = output === leader;
      pen.strokeStyle = !leads ? theme.blue : leader === label ? theme.green : theme.orange;
      Object.assign(pen, {
        lineWidth: theme.rem / (leads ? 6 : 11),
        globalAlpha: leads || this.outputs === 1 ? 1 : 0.6,
      });
      pen.stroke();
    }
  }
}
