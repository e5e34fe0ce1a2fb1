// The input or a layer: sparse frames, as viz/playback.cpp describes them.
class Track {
  static async load(described, index) {
    const track = new Track(described, index);
    const gaps = new Varints(await unpack(described.neurons));
    for (let frame = 0, at = 0; frame < track.frames; frame++) {
      for (let left = gaps.next(), next = 0; left > 0; left--) {
        next += gaps.next();
        track.counts[next]++;
        track.neurons[at++] = next++;
      }
      track.starts[frame + 1] = at;
    }
    if (described.values !== null) {
      const codes = new Varints(await unpack(described.values));
      track.values = track.values.map(() => unzigzag(codes.next()) * described.unit);
    }
    if (track.isCounts) {
      // One hot pixel would leave all others dark, so twice the mean count is full brightness.
      const sum = track.values.reduce((a, b) => a + b, 0);
      track.peak = Math.min(track.peak, (2 * sum) / Math.max(track.values.length, 1) / track.stride);
    }
    return track;
  }

  constructor(described, index) {
    Object.assign(this, described);
    [this.channels, this.height, this.width] = described.shape;
    this.isInput = index === 0;
    this.pixels = this.height * this.width;
    this.size = this.channels * this.pixels;
    this.hasMaps = this.height > 2 && this.width > 2;
    this.isImage = this.isInput && this.description === "image";
    this.isCounts = this.isInput && this.description === "event counts";
    if (this.isImage) this.peak = 1;
    this.hasPolarities =
      this.isInput &&
      this.channels === 2 &&
      this.pixels > 1 &&
      (this.signal === "spikes" || this.isCounts);
    /** Steps of the input in each frame. */
    this.span = this.stride * this.timeFactor;
    this.starts = new Uint32Array(this.frames + 1);
    this.neurons = new Uint32Array(described.entries);
    this.values = new Float32Array(described.entries).fill(1);
    this.counts = new Uint32Array(this.size);
  }

  frameAt(step) {
    return Math.min(Math.floor(step / this.span), this.frames - 1);
  }

  /** Calls visit(frame, neuron, value) for the entries of the frames from first to last. */
  forEach(first, last, visit) {
    const { starts, neurons, values } = this;
    for (let frame = Math.max(first, 0); frame <= last; frame++) {
      for (let i = starts[frame]; i < starts[frame + 1]; i++) visit(frame, neurons[i], values[i]);
    }
  }

  /** The channel, row and column of a neuron. */
  locate(neuron) {
    const pixel = neuron % this.pixels;
    return [Math.floor(neuron / this.pixels), Math.floor(pixel / this.width), pixel % this.width];
  }

  position(neuron) {
    const [channel, row, column] = this.locate(neuron);
    return this.pixels > 1 ? `channel ${channel}, row ${row}, column ${column}` : "";
  }

  get shapeText() {
    return this.pixels > 1 ? this.shape.join("×") : String(this.size);
  }
}
