// A track at one moment, as a video or as a feature map for each channel. Spikes glow and fade.
class MapsView {
  constructor(canvas, track) {
    Object.assign(this, { canvas, track });
    const colour =
      track.isImage || (track.isInput && track.channels === 3 && track.signal === "analog");
    this.mode = track.hasPolarities ? "polarities" : colour ? "colour" : "maps";
    this.tiles = this.mode === "maps" ? track.channels : 1;
    this.levels = new Float32Array(track.size);
  }

  /** Chooses the number of columns that shows the tiles largest, preferring full rows. */
  layOut(width, height) {
    const { track, tiles } = this;
    const gap = tiles > 256 ? 0 : Math.max(Math.round(theme.rem / 7), 1);
    let best = { merit: -Infinity };
    for (let columns = 1; columns <= tiles; columns++) {
      const rows = Math.ceil(tiles / columns);
      const zoom = Math.min(
        ((width + gap) / columns - gap) / track.width,
        ((height + gap) / rows - gap) / track.height,
      );
      const merit = zoom * (tiles % columns ? 0.88 : 1);
      if (merit > best.merit) best = { columns, rows, zoom, merit };
    }
    const [across, down] = [track.width * best.zoom + gap, track.height * best.zoom + gap];
    const left = (width + gap - best.columns * across) / 2;
    const top = (height + gap - best.rows * down) / 2;
    this.grid = { ...best, across, down, left, top };
    if (this.bitmap?.image.width !== best.columns * track.width) {
      this.bitmap = new Bitmap(best.columns * track.width, best.rows * track.height);
    }
  }

  tileBox(tile) {
    const { columns, zoom, across, down, left, top } = this.grid;
    return {
      x: Math.round(left + (tile % columns) * across),
      y: Math.round(top + Math.floor(tile / columns) * down),
      width: Math.round(this.track.width * zoom),
      height: Math.round(this.track.height * zoom),
    };
  }

  /** Sets `levels`, in which 1 is one recent spike, or the peak of a track of numbers. */
  measure({ step, glow }) {
    const { track, levels } = this;
    const now = track.frameAt(step);
    const fade = glow / track.span;
    const oldest = track.signal === "analog" ? now : now - Math.floor(3 * fade);
    const steps = Math.min(track.stride, track.steps - now * track.stride);
    const scale = {
      spikes: 1 / Math.max(track.span / glow, 1),
      graded: 2 / track.peak,
      analog: 1 / track.peak / steps,
    };
    levels.fill(0);
    for (let frame = oldest; frame <= now; frame++) {
      const weight = Math.exp((frame - now) / fade) * scale[track.signal];
      track.forEach(frame, frame, (_, neuron, value) => (levels[neuron] += weight * value));
    }
  }

  paint() {
    const { track, levels, bitmap, mode } = this;
    const [positive, negative] = theme.inks(track);
    const opacity = track.signal === "analog" ? (x) => x : (x) => 0.85 * x ** 0.7;
    bitmap.image.data.fill(0);
    for (let i = 0; i < this.tiles * track.pixels; i++) {
      if (mode === "colour") {
        bitmap.set(
          i,
          [0, 1, 2].map((c) => 255 * levels[(c % track.channels) * track.pixels + i]),
          1,
        );
      } else if (mode === "polarities") {
        const [off, on] = [levels[i], levels[track.pixels + i]];
        if (off + on > 0) bitmap.set(i, on >= off ? positive : negative, opacity(off + on));
      } else if (levels[i] !== 0) {
        const [tile, row, column] = track.locate(i);
        const y = Math.floor(tile / this.grid.columns) * track.height + row;
        const x = (tile % this.grid.columns) * track.width + column;
        bitmap.set(
          y * bitmap.image.width + x,
          levels[i] > 0 ? positive : negative,
          opacity(Math.abs(levels[i])),
        );
      }
    }
    bitmap.flush();
  }

  draw(state) {
    const surface = prepare(this.canvas);
    if (!surface) return;
    const { pen, width, height } = surface;
    const { track } = this;
    this.layOut(width, height);
    this.measure(state);
    this.paint();
    const { columns, zoom } = this.grid;
    pen.imageSmoothingEnabled = zoom * devicePixelRatio < 1;
    for (let tile = 0; tile < this.tiles; tile++) {
      const box = this.tileBox(tile);
      const from = [(tile % columns) * track.width, Math.floor(tile / columns) * track.height];
      fillBox(pen, theme.plot, box);
      pen.drawImage(
        this.bitmap.canvas,
        ...from,
        track.width,
        track.height,
        box.x,
        box.y,
        box.width,
        box.height,
      );
    }
    if (this.mode === "polarities") this.drawLegend(pen);
    if (state.chosen?.track === track) this.drawRing(pen, state.chosen.neuron);
  }

  drawLegend(pen) {
    const { x, y, height } = this.tileBox(0);
    const { rem } = theme;
    fillBox(
      pen,
      theme.plot,
      { x, y: y + height - 1.3 * rem, width: 4.4 * rem, height: 1.3 * rem },
      0.85,
    );
    write(pen, "ON", x + 0.4 * rem, y + height - 0.6 * rem, "left", theme.orange);
    write(pen, "OFF", x + 2.2 * rem, y + height - 0.6 * rem, "left", theme.blue);
  }

  drawRing(pen, neuron) {
    const [tile, row, column] = this.track.locate(neuron);
    const { x, y, width, height } = this.tileBox(tile);
    const radius = Math.max(0.8 * this.grid.zoom, 0.4 * theme.rem);
    Object.assign(pen, { strokeStyle: theme.yellow, lineWidth: theme.rem / 8 });
    pen.beginPath();
    pen.arc(
      x + ((column + 0.5) * width) / this.track.width,
      y + ((row + 0.5) * height) / this.track.height,
      radius,
      0,
      2 * Math.PI,
    );
    pen.stroke();
  }

  /** The neuron at a point, or null. */
  neuronAt(x, y) {
    const { track } = this;
    for (let tile = 0; tile < this.tiles; tile++) {
      const box = this.tileBox(tile);
      const column = Math.floor(((x - box.x) / box.width) * track.width);
      const row = Math.floor(((y - box.y) / box.height) * track.height);
      if (column >= 0 && column < track.width && row >= 0 && row < track.height) {
        return tile * track.pixels + row * track.width + column;
      }
    }
    return null;
  }
}
