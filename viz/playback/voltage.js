// The voltages of a layer, as viz/tape.cpp stores them.
class Tape {
  static async load(track) {
    const tape = Object.assign(new Tape(), track.voltage, { track });
    const bytes = await unpack(tape.changes);
    const lengths = new Varints(bytes);
    tape.present = new Uint8Array(track.size);
    tape.offsets = new Uint32Array(track.size + 1);
    for (let i = 0; i < track.size; i++) {
      const code = lengths.next();
      tape.present[i] = code > 0 || i in tape.traces;
      tape.offsets[i + 1] = tape.offsets[i] + Math.max(code - 1, 0);
    }
    tape.changes = bytes.subarray(lengths.at);
    tape.kept = tape.present.reduce((sum, present) => sum + present, 0);
    tape.unrounded = new Map();
    for (const [index, packed] of Object.entries(tape.traces)) {
      tape.unrounded.set(Number(index), await unpackFloats(packed));
    }
    return tape;
  }

  /** The layer has one threshold, or one for each channel or neuron, or none. */
  threshold(neuron) {
    const { thresholds, track } = this;
    return thresholds[Math.floor(neuron / (track.size / thresholds.length))] ?? Infinity;
  }

  /** Sums the neuron's changes. Tape::Neuron in viz/tape.hpp describes their codes. */
  decode(neuron, voltages, fired) {
    const codes = new Varints(
      this.changes.subarray(this.offsets[neuron], this.offsets[neuron + 1]),
    );
    let [step, level] = [0, 0];
    while (!codes.done) {
      const code = codes.next();
      const steps = code === 0 ? codes.next() : 1;
      level += unzigzag(Math.floor(code / 2));
      fired[step] = code % 2;
      voltages.fill(level * this.quantum, step, step + steps);
      step += steps;
    }
    voltages.fill(level * this.quantum, step);
  }

  /** Null if the page lacks it. A voltage is NaN on a spike that the model records as a mark. */
  trace(neuron) {
    if (!this.present[neuron]) return null;
    const voltages = new Float64Array(this.track.steps);
    const fired = new Uint8Array(this.track.steps);
    const pairs = this.unrounded.get(neuron);
    if (pairs) {
      for (let step = 0; step < fired.length; step++) {
        voltages[step] = pairs[2 * step];
        fired[step] = pairs[2 * step + 1] !== 0;
      }
    } else {
      this.decode(neuron, voltages, fired);
    }
    if (this.marksSpikes) fired.forEach((spike, step) => spike && (voltages[step] = NaN));
    return { voltages, fired, error: pairs ? 0 : (this.worstError ?? Infinity) };
  }
}
