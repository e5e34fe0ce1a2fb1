// The clock, and what is shown. Views draw themselves from its step, view, glow, chosen and dtMs.
class Player {
  static REST_MS = 1200; // On the last step, before playing again.

  constructor(data) {
    Object.assign(this, {
      data,
      dtMs: data.dtMs,
      playing: false,
      chosen: null,
      suggested: null,
      panels: [],
    });
    document.body.classList.toggle("sequences", data.sequences);
    this.scores = new ScoresView(data, this);
    this.neuron = new NeuronView(this);
  }

  static async decode(described) {
    const tracks = await Promise.all(described.tracks.map(Track.load));
    for (const track of tracks) track.tape = track.voltage ? await Tape.load(track) : null;
    const { signal, features, timeline } = described;
    return {
      ...described,
      tracks,
      scores: await unpackFloats(described.scores),
      signal: signal && { ...signal, extremes: await unpackFloats(signal.extremes) },
      features: features && (await Track.load(features, 0)),
      timeline: timeline && {
        ...timeline,
        answers: await unpackFloats(timeline.answers),
        truth: await unpackFloats(timeline.truth),
      },
    };
  }

  async open(index) {
    this.index = index;
    const run = await Player.decode(this.data.runs[index]);
    if (index !== this.index) return;
    this.run = run;
    this.view = { first: 0, last: run.steps };
    const [input, ...layers] = run.tracks.map((track) => new Panel(track, this));
    const column = [
      run.signal && new SignalCard(run.signal, this),
      run.features && new Panel(run.features, this),
      input,
      run.timeline && new TimelineCard(run.timeline, this),
    ].filter(Boolean);
    this.panels = [...column, ...layers];
    byId("input").replaceChildren(...column.map(({ card }) => card));
    byId("layers").replaceChildren(...arrange(layers));
    byId("scrubber").max = run.steps - 1;
    this.scores.show(run);
    this.describe();
    this.offerSpeeds();
    this.chooseFirst();
    this.seek(this.playing ? 0 : this.poster());
    this.rewinds = !this.playing;
    this.draw();
    document.body.dataset.ready = index;
  }

  describe() {
    const layers = this.run.tracks.filter((track) => track.tape);
    const sum = (count) => layers.reduce((total, track) => total + count(track), 0);
    byId("facts").textContent = [
      formatCount(
        sum((track) => track.size),
        "neuron",
      ),
      formatCount(
        sum((track) => (track.signal === "analog" ? 0 : track.total)),
        "spike",
      ),
      `${formatCount(this.run.steps, "step")} of ${formatNumber(this.dtMs)} ms`,
    ].join(" · ");
  }

  /** Multiples of real time. At first, a run takes some seconds. */
  offerSpeeds() {
    const real = (this.run.steps * this.dtMs) / 1000;
    const speeds = [];
    for (let power = -6; power <= 6; power++)
      speeds.push(...[1, 2, 5].map((digit) => Number(`${digit}e${power}`)));
    const offered = speeds.filter(
      (speed) => speed === 1 || (real / speed > 0.5 && real / speed < 200),
    );
    const before = this.speed;
    byId("speed").replaceChildren(...offered.map((speed) => new Option(`${speed}×`, speed)));
    byId("speed").value = offered.includes(before)
      ? before
      : (offered.findLast((speed) => real / speed >= 5) ?? 1);
  }

  get speed() {
    return Number(byId("speed").value);
  }

  /** The steps over which a spike fades: enough for a picture, and for the eye at this speed. */
  get glow() {
    const perFrame = this.playing ? (this.speed * 16) / this.dtMs : 0;
    return Math.max(clamp((this.view.last - this.view.first) / 50, 1, 12), perFrame);
  }

  /** The step that the page opens on: a late one where the input is busy, or a sequence's last. */
  poster() {
    if (this.data.sequences) return this.run.steps - 1;
    const input = this.run.tracks[0];
    const recent = Math.ceil(this.glow / input.span);
    const busy = (frame) => input.starts[frame + 1] - input.starts[Math.max(frame - recent, 0)];
    const merit = (frame) => busy(frame) * Math.min(frame / input.frames + 0.01, 0.7) ** 2;
    let best = input.frames - 1;
    for (let frame = best; frame >= 0; frame--) if (merit(frame) > merit(best)) best = frame;
    return best * input.span;
  }

  /** The neuron that the user chose before, else a traced one, else the winner or the busiest. */
  chooseFirst() {
    const layers = this.run.tracks.filter((track) => track.tape);
    this.neuron.offer(layers);
    if (this.chosen !== this.suggested) {
      const same = layers.find((track) => track.name === this.chosen.track.name);
      this.choose(same, this.chosen.neuron);
      return;
    }
    const traced = layers.find((track) => track.tape.unrounded.size > 0);
    const last = layers.at(-1);
    const answered = this.run.prediction >= 0;
    if (traced) this.choose(traced, [...traced.tape.unrounded.keys()][0]);
    else if (answered && last?.size === this.data.outputs) this.choose(last, this.run.prediction);
    else if (last) this.choose(last, NeuronView.busiest(last));
    this.suggested = this.chosen;
  }

  choose(track, neuron) {
    this.chosen = { track, neuron };
    this.neuron.show(track, neuron);
    this.invalidate();
  }

  seek(step) {
    this.position = clamp(step, 0, this.run.steps - 1);
    this.rewinds = false;
    this.rested = 0;
    const length = this.view.last - this.view.first;
    if (this.step < this.view.first || this.step >= this.view.last)
      this.look(this.step - 0.05 * length, length);
    this.invalidate();
  }

  get step() {
    return Math.floor(this.position);
  }

  look(first, length) {
    first = clamp(Math.round(first), 0, this.run.steps - length);
    this.view = { first, last: first + length };
    this.invalidate();
  }

  zoom(factor) {
    const length = Math.min(
      Math.max(Math.ceil((this.view.last - this.view.first) / factor), 20),
      this.run.steps,
    );
    this.look(this.step - length / 2, length);
  }

  toggle() {
    this.playing = !this.playing;
    if (this.playing && (this.rewinds || this.step === this.run.steps - 1)) this.seek(0);
    this.clock = null;
    byId("play").classList.toggle("playing", this.playing);
    byId("play").setAttribute("aria-label", this.playing ? "Pause" : "Play");
    this.invalidate();
  }

  advance(now) {
    // A hidden tab gets no frames, and should not leap ahead when it returns.
    const elapsed = Math.min(now - (this.clock ?? now), 250);
    this.clock = now;
    if (this.step < this.run.steps - 1)
      this.seek(this.position + (elapsed * this.speed) / this.dtMs);
    else if ((this.rested += elapsed) > Player.REST_MS) this.seek(0);
  }

  invalidate() {
    this.request ??= requestAnimationFrame((now) => {
      if (this.playing) this.advance(now);
      this.request = null;
      this.draw();
      if (this.playing) this.invalidate();
    });
  }

  draw() {
    if (!this.run) return;
    theme.read();
    for (const view of [...this.panels, this.scores]) view.draw(this);
    if (this.chosen) this.neuron.draw(this);
    const { steps } = this.run;
    const decimals = (formatNumber(this.dtMs).split(".")[1] ?? "").length;
    const ms = (step) => (step * this.dtMs).toFixed(decimals);
    byId("time").value = `${ms(this.step)} / ${ms(steps)} ms`;
    byId("time").style.width = `${2 * ms(steps).length + 6}ch`;
    byId("scrubber").value = this.step;
    byId("scrubber").style.setProperty(
      "--played",
      `${(100 * this.step) / Math.max(steps - 1, 1)}%`,
    );
    byId("zoom-out").disabled = this.view.last - this.view.first === steps;
  }
}
