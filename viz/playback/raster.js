// A track over time, with its first neuron at the top, or its lowest band at the bottom.
class RasterView {
  constructor(canvas, track) {
    Object.assign(this, { canvas, track, backdrop: new Backdrop() });
  }

  /** The sum of the values that cover each pixel. A spike is a dot, larger where there are few. */
  accumulate(columns, rows) {
    const { track, axis } = this;
    const sums = new Float32Array(columns * rows);
    const across = (columns * track.span) / (axis.last - axis.first);
    const down = rows / track.size;
    const offset = axis.first / track.span;
    const analog = track.signal === "analog";
    const [first, last] = [track.frameAt(axis.first), track.frameAt(axis.last - 1)];
    const room = Math.sqrt(sums.length / (track.starts[last + 1] - track.starts[first] + 1));
    const dot = analog
      ? 1
      : Math.max(Math.round(Math.min(room / 3, (devicePixelRatio * theme.rem) / 5)), 1);
    const wide = analog
      ? Math.ceil(across)
      : clamp(Math.round(0.7 * across), Math.ceil(dot / 2), dot + 1);
    const tall = Math.max(Math.round(down < 5 ? down : 0.7 * down), dot);
    const frames = new Float32Array(columns);
    for (let frame = first; frame <= last; frame++) {
      const left = Math.floor(
        (frame - offset) * across + (analog ? 0 : Math.max(across - wide, 0) / 2),
      );
      const [from, to] = [Math.max(left, 0), Math.min(left + wide, columns)];
      for (let x = from; x < to; x++) frames[x]++;
      track.forEach(frame, frame, (_, neuron, value) => {
        const top = Math.max(
          Math.floor(analog ? neuron * down : (neuron + 0.5) * down - (tall - 1) / 2),
          0,
        );
        const bottom = analog ? Math.max(Math.floor((neuron + 1) * down), top + 1) : top + tall;
        for (let y = top; y < Math.min(bottom, rows); y++) {
          for (let x = from; x < to; x++) sums[y * columns + x] += value;
        }
      });
    }
    return analog ? sums.map((sum, i) => sum && sum / frames[i % columns]) : sums;
  }

  render() {
    const { track, axis } = this;
    const [columns, rows] = [axis.box.width, axis.box.height].map((size) =>
      Math.ceil(size * devicePixelRatio),
    );
    const sums = this.accumulate(columns, rows);
    // Full colour goes to the busiest pixels but for a few, or to the peak of a track of numbers.
    const lit = sums
      .filter((sum) => sum !== 0)
      .map(Math.abs)
      .sort();
    const analog = track.signal === "analog";
    const full = lit[Math.floor((lit.length - 1) * (analog ? 1 : 0.97))];
    const faintest = analog ? 0 : clamp(0.75 - (0.9 * lit.length) / sums.length, 0.12, 0.7);
    const [positive, negative] = theme.inks(track);
    const bitmap = new Bitmap(columns, rows);
    sums.forEach((sum, i) => {
      if (sum === 0) return;
      const off = sum < 0 || (track.hasPolarities && i < sums.length / 2);
      bitmap.set(i, off ? negative : positive, faintest + ((1 - faintest) * Math.abs(sum)) / full);
    });
    bitmap.flush();
    return bitmap;
  }

  draw(state) {
    const surface = prepare(this.canvas);
    if (!surface) return;
    const { pen, width, height } = surface;
    this.axis = new TimeAxis(state.view, state.dtMs, 0, width, height);
    const { box } = this.axis;
    this.backdrop.draw(surface, [state.view], (own) => {
      const { canvas } = this.render();
      this.axis.draw(own);
      own.resetTransform();
      if (this.track.bands) own.setTransform(1, 0, 0, -1, 0, canvas.height);
      own.drawImage(canvas, 0, 0);
    });
    this.axis.drawNow(pen, state.step);
    if (state.chosen?.track === this.track) {
      const row = box.height / this.track.size;
      const band = { ...box, y: state.chosen.neuron * row, height: Math.max(row, 1.5) };
      fillBox(pen, theme.yellow, band, row > 4 ? 0.16 : 0.6);
    }
  }

  /** The neuron of a row or, where rows are too thin to aim at, that of the nearest spike. */
  neuronAt(x, y) {
    const { track, axis } = this;
    const row = axis.box.height / track.size;
    let nearest = Math.floor(y / row);
    if (nearest < 0 || nearest >= track.size) return null;
    if (row >= 3 || track.signal === "analog") return nearest;
    let reach = 4;
    track.forEach(
      track.frameAt(axis.stepAt(x - reach)),
      track.frameAt(axis.stepAt(x + reach)),
      (frame, neuron) => {
        const distance = Math.hypot(
          axis.x((frame + 0.5) * track.span) - x,
          (neuron + 0.5) * row - y,
        );
        if (distance < reach) [nearest, reach] = [neuron, distance];
      },
    );
    return nearest;
  }
}
