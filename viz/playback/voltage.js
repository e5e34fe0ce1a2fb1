// The voltages of a layer, as viz/tape.cpp stores them.
class Tape {
  static async load(track) {
    const tape = Object.assign(new Tape(), track.voltage, { track });
    const counts = new Varints(await unpack(tape.counts));
    [tape.gaps, tape.codes] = [await unpack(tape.gaps), await unpack(tape.codes)];
    tape.present = new Uint8Array(track.size);
    tape.starts = new Uint32Array(track.size + 1);
    for (let i = 0; i < track.size; i++) {
      const count = counts.next();
      tape.present[i] = count > 0 || i in tape.traces;
      tape.starts[i + 1] = tape.starts[i] + Math.max(count - 1, 0);
    }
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

  /** Runs the Predictor of viz/tape.hpp on the neuron's entries, which Tape::Neuron describes. */
  decode(neuron, voltages, fired) {
    const [gaps, codes] = [new Varints(this.gaps), new Varints(this.codes)];
    const residuals = new Float64Array(voltages.length);
    for (let entry = 0, step = -1; entry < this.starts[neuron + 1]; entry++) {
      const [gap, code] = [gaps.next(), codes.next()];
      if (entry < this.starts[neuron]) continue;
      step += Math.floor(gap / 2) + 1;
      fired[step] = gap % 2;
      residuals[step] = unzigzag(Math.floor(code / 2)) * (code % 2 ? 1 : this.unit);
    }
    for (let step = 0, level = 0, slope = 0; step < voltages.length; step++) {
      slope = Math.trunc((slope * this.slopeKeep) / 4096) + this.stride * residuals[step];
      level = Math.trunc((level * this.levelKeep) / 4096) + slope;
      if (fired[step] && this.marksSpikes) level = 0;
      voltages[step] = level * this.quantum;
    }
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
