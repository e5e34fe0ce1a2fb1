// Undoes viz/tape.cpp: forecasts a neuron's voltage, and applies the stored corrections.
class Tape {
  static async load(track, tracks) {
    const tape = Object.assign(new Tape(), track.voltage, { track });
    const bytes = await unpack(tape.corrections);
    const lengths = new Varints(bytes);
    tape.present = new Uint8Array(track.size);
    tape.offsets = new Uint32Array(track.size + 1);
    for (let i = 0; i < track.size; i++) {
      const code = lengths.next();
      tape.present[i] = code > 0 || i in tape.traces;
      tape.offsets[i + 1] = tape.offsets[i] + Math.max(code - 1, 0);
    }
    tape.corrections = bytes.subarray(lengths.at);
    tape.kept = tape.present.reduce((sum, present) => sum + present, 0);
    tape.unrounded = new Map();
    for (const [index, packed] of Object.entries(tape.traces)) {
      tape.unrounded.set(Number(index), await unpackFloats(packed));
    }
    if (tape.drive) {
      const { weights, delays, track: source } = tape.drive;
      tape.drive = {
        ...tape.drive,
        source: tracks[source],
        weights: await unpackFloats(weights),
        delays: await unpackFloats(delays),
      };
    }
    return tape;
  }

  /** From one number for the layer, or one for each channel or neuron. */
  ofNeuron(values, neuron) {
    return values[Math.floor(neuron / (this.track.size / values.length))];
  }

  threshold(neuron) {
    return this.thresholds.length ? this.ofNeuron(this.thresholds, neuron) : Infinity;
  }

  /** The weight from each neuron of the source. */
  receptiveField(neuron) {
    const { y, x, inChannels, outChannels, groups, weights, source } = this.drive;
    const [channel, row, column] = this.track.locate(neuron);
    const groupIn = inChannels / groups;
    const first = Math.floor(channel / (outChannels / groups)) * groupIn;
    const field = new Float32Array(source.size);
    let tap = channel * groupIn * y.kernel * x.kernel;
    for (let c = first; c < first + groupIn; c++) {
      for (let ky = 0; ky < y.kernel; ky++) {
        const v = row * y.stride - y.padding + ky * y.dilation;
        for (let kx = 0; kx < x.kernel; kx++, tap++) {
          const u = column * x.stride - x.padding + kx * x.dilation;
          if (v >= 0 && v < y.in && u >= 0 && u < x.in)
            field[(c * y.in + v) * x.in + u] = weights[tap];
        }
      }
    }
    return field;
  }

  inputs(neuron) {
    const inputs = new Float64Array(this.track.steps);
    if (!this.drive) return inputs;
    const { source, delays, biases } = this.drive;
    inputs.fill(this.ofNeuron(biases, neuron));
    const field = this.receptiveField(neuron);
    source.forEach(0, source.frames - 1, (frame, from, count) => {
      const step = frame + delays[from] + this.integrator.lag;
      if (field[from] && step < inputs.length) inputs[step] += field[from] * count;
    });
    return inputs.fill(0, 0, this.integrator.firstStep);
  }

  /** For each step, twice the zigzag of its correction, plus 1 if its spike is a surprise. */
  codes(neuron) {
    const codes = new Float64Array(this.track.steps);
    const stored = new Varints(
      this.corrections.subarray(this.offsets[neuron], this.offsets[neuron + 1]),
    );
    for (let step = 0; !stored.done; ) {
      const code = stored.next();
      if (code === 0) step += stored.next();
      else codes[step++] = code;
    }
    return codes;
  }

  decode(neuron, voltages, fired) {
    const f = this.integrator;
    const cut = (y) => (f.grid > 0 ? Math.trunc(y / f.grid) * f.grid : y);
    const own = (values) => this.ofNeuron(values, neuron);
    const [currentKeep, voltageKeep, gain, bias] = [
      f.currentKeep,
      f.voltageKeep,
      f.gain,
      f.bias,
    ].map(own);
    const threshold = this.threshold(neuron);
    const inputs = this.inputs(neuron);
    let [current, voltage, pulse, dip] = [0, 0, 0, 0];
    this.codes(neuron).forEach((code, step) => {
      current = cut(currentKeep * current) + cut(gain * inputs[step]);
      voltage = cut(voltageKeep * voltage) + current + bias;
      dip = f.dipKeep * (dip + pulse);
      pulse *= f.dipKeep;
      const correction = unzigzag(Math.floor(code / 2)) * this.quantum;
      voltage += correction;
      if (this.correctsCurrent) current += correction;
      voltages[step] = voltage + f.dipGain * dip;
      fired[step] = voltages[step] > threshold !== (code % 2 === 1);
      if (!fired[step]) return;
      pulse += 1;
      if (f.reset === "zero") voltage = 0;
      if (f.reset === "subtract") voltage -= threshold;
    });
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
    if (this.integrator.marksSpikes)
      fired.forEach((spike, step) => spike && (voltages[step] = NaN));
    return { voltages, fired, error: pairs ? 0 : (this.worstError ?? Infinity) };
  }
}
