// Gathers the patches of a convolution, for the scans of synapse_scans.cuh or as rows of a matrix.
#include "cuda/synapse_scans.cuh"

namespace snn::cuda::synapse_scans {
namespace {

constexpr int threads = 128;
constexpr int many_steps = 16;

struct Gathering {
  ops::FusedSynapses synapses;
  Layout layout;
  Divisor by_words, by_width, by_channels, by_kernel_width;
  int columns;                    // That are written.
  Index group_words, step_words;  // How far apart they lie.
  Word* cleared;
  Index cleared_words;
};

/// Some bits of a patch that lie side by side in the input.
struct Segment {
  int source;  // Or -1, for padding.
  int count;
};

/// The longest that starts with bit k of the patch of output (y, x).
__device__ __forceinline__ Segment segment_at(const Gathering& job, int2 output, int k) {
  const ConvDescriptor& w = job.synapses.descriptor;
  const auto [tap, channel] = job.by_channels.split(k);
  const auto [ky, kx] = job.by_kernel_width.split(tap);
  const int y = w.y.source(output.x, ky);
  const int x = w.x.source(output.y, kx);
  const bool consecutive = x >= 0 && !w.x.transposed && w.x.dilation == 1;
  const int taps = y < 0 ? w.x.kernel - kx : consecutive ? min(w.x.kernel - kx, w.x.in - x) : 1;
  return {y < 0 || x < 0 ? -1 : (y * w.x.in + x) * w.in_channels + channel,
          taps * w.in_channels - channel};
}

/// The whole grid calls it, with its number of rows of blocks.
__device__ __forceinline__ void clear_spikes(const Gathering& job, int row, int rows) {
  const Index row_threads = Index{gridDim.x} * threads;
#pragma unroll 1
  for (Index i = row * row_threads + Index{blockIdx.x} * threads + threadIdx.x;
       i < job.cleared_words; i += rows * row_threads) {
    job.cleared[i] = 0;
  }
}

/// A thread makes one word of a column's patch, for `Steps`. The last ones overlap those before.
template <int Steps>
__global__ void __launch_bounds__(threads)
    gather_patches(unsigned first_y, const __grid_constant__ Gathering job) {
  const Layout& layout = job.layout;
  const Tensor& input = job.synapses.input;
  const Index own = Index{blockIdx.x} * threads + threadIdx.x;
  const auto stretch = static_cast<int>(first_y + blockIdx.y);
  clear_spikes(job, stretch, ceil_div(layout.steps, Steps));
  const int first = min(stretch * Steps, layout.steps - Steps);
  const auto [column, word] = job.by_words.split(static_cast<int>(own));
  if (column >= job.columns) return;
  const int2 place = layout.place(column);
  const int2 output = job.by_width.split(place.y);
  const Word* row = input.row<Word>(Index{first} * input.batch + place.x);
  const unsigned step_words = input.batch * input.words();
  const int end =
      column < layout.columns ? min(job.synapses.descriptor.fan_in(), (word + 1) * word_bits) : 0;
  Word patches[Steps]{};
  int k = word * word_bits;
  // With such channels, each half of the word is half a word of the input.
  if (job.synapses.descriptor.in_channels % 16 == 0) {
#pragma unroll
    for (unsigned half = 0; half < 2; ++half, k += 16) {
      const int source = k < end ? segment_at(job, output, k).source : -1;
      const auto* from = reinterpret_cast<const std::uint16_t*>(row) + max(source, 0) / 16;
      const unsigned place_value = source >= 0 ? 1U << 16 * half : 0;
#pragma unroll
      for (int j = 0; j < Steps; ++j) patches[j] += *strided(from, step_words, 2 * j) * place_value;
    }
  }
  while (k < end) {
    const Segment segment = segment_at(job, output, k);
    const int count = min(segment.count, end - k);
    if (segment.source >= 0) {
      const Word* low = row + segment.source / word_bits;
      const bool straddles = segment.source % word_bits + count > word_bits;
      const Word mask = ~0U >> (word_bits - count);
      const unsigned place_value = 1U << k % word_bits;
#pragma unroll
      for (int j = 0; j < Steps; ++j) {
        const Word* at = strided(low, step_words, j);
        const Word bits = __funnelshift_r(at[0], straddles ? at[1] : 0, segment.source);
        patches[j] += (bits & mask) * place_value;
      }
    }
    k += count;
  }
  Word* to = static_cast<Word*>(job.synapses.patches) + column / group_columns * job.group_words +
             first * job.step_words + column % group_columns * layout.words + word;
#pragma unroll
  for (int j = 0; j < Steps; ++j, to += job.step_words) *to = patches[j];
}

constexpr int slid_rows = 16;
constexpr int slid_steps = 4;  // Of neighbouring threads, which so fill whole lines of the cache.

/// Whether slide_patches() can make them, with enough neighbours in a warp.
bool slides(const ConvDescriptor& w) {
  const auto plain = [](const Axis& axis) { return !axis.transposed && axis.dilation == 1; };
  return plain(w.x) && plain(w.y) && w.y.stride == 1 && w.x.out >= 8 && w.y.out >= 8 &&
         w.fan_in() <= 2 * word_bits && w.x.kernel * w.in_channels <= word_bits;
}

/// For short patches. A thread goes down some rows of the output in one step, and each time moves
/// one new line of the input into its patch.
__global__ void __launch_bounds__(threads)
    slide_patches(unsigned first_y, const __grid_constant__ Gathering job, const Divisor by_batch) {
  const Layout& layout = job.layout;
  const ConvDescriptor& w = job.synapses.descriptor;
  const Tensor& input = job.synapses.input;
  const auto stretch = static_cast<int>(first_y + blockIdx.y);
  clear_spikes(job, stretch, ceil_div(w.y.out, slid_rows));
  const unsigned own = blockIdx.x * threads + threadIdx.x;
  const auto [rows, x] = job.by_width.split(static_cast<int>(own / slid_steps));
  const auto [steps, sample] = by_batch.split(rows);
  const int step = steps * slid_steps + static_cast<int>(own % slid_steps);
  if (step >= input.steps) return;

  const int length = w.x.kernel * w.in_channels;
  const int line = w.x.in * w.in_channels;
  const int left = (x * w.x.stride - w.x.padding) * w.in_channels;
  const int skipped = clamped(-left, 0, length);
  const int count = min(length, line - left) - skipped;
  const Word mask = count > 0 ? ~0U >> (word_bits - count) : 0;
  const Word* words = input.row<Word>(step * input.batch + sample);
  const unsigned height = count > 0 ? w.y.in : 0;
  const auto read = [&](unsigned y) -> Word {
    const unsigned first = y * line + (left + skipped);
    const Word* at = bytes_on(words, first / word_bits, sizeof(Word));
    const bool straddles = y < height && first % word_bits > word_bits - count;
    return __funnelshift_r(y < height ? __ldg(at) : 0, straddles ? __ldg(at + 1) : 0, first) & mask;
  };
  const int place = w.fan_in() - length + skipped;
  std::uint64_t patch = 0;
  const auto slide = [&](Word bits) {
    patch = patch >> length | std::uint64_t{bits} << place % 64;
  };
  Word* of_step = static_cast<Word*>(job.synapses.patches) + step * job.step_words;
  const auto write = [&](unsigned column, std::uint64_t bits) {
    Word* to = bytes_on(bytes_on(of_step, column / group_columns, job.group_words * sizeof(Word)),
                        column % group_columns, layout.words * sizeof(Word));
    if (layout.words == 1) *to = static_cast<Word>(bits);
    if (layout.words == 2) *reinterpret_cast<std::uint64_t*>(to) = bits;
  };

  const int top = stretch * slid_rows;
  Word lines[slid_rows];
#pragma unroll
  for (int k = 0; k < slid_rows; ++k) lines[k] = read(top + k + w.y.kernel - 1 - w.y.padding);
#pragma unroll 4
  for (int k = 0; k < w.y.kernel - 1; ++k) slide(read(top + k - w.y.padding));
  const int first = sample * layout.pixels + top * w.x.out + x;
#pragma unroll
  for (int k = 0; k < slid_rows; ++k) {
    slide(lines[k]);
    if (top + k < w.y.out) write(first + k * w.x.out, patch);
  }
  if (first < job.columns - layout.columns) write(layout.columns + first, 0);
}

void gather(const Stream& stream, const ops::FusedSynapses& synapses, bool by_groups,
            const Tensor& cleared) {
  const ConvDescriptor& w = synapses.descriptor;
  const Layout layout(synapses);
  const int columns = by_groups ? layout.groups * group_columns : layout.columns;
  const Index group = Index{group_columns} * layout.words;
  const Gathering job{synapses,
                      layout,
                      Divisor(layout.words),
                      Divisor(w.x.out),
                      Divisor(w.in_channels),
                      Divisor(w.x.kernel),
                      columns,
                      by_groups ? group * layout.steps : group,
                      by_groups ? group : Index{columns} * layout.words,
                      cleared.row<Word>(0),
                      cleared.rows() * cleared.words()};
  if (slides(w) && synapses.input.rows() * w.x.out < (1 << 28)) {
    const Index rows =
        Index{ceil_div(layout.steps, slid_steps)} * slid_steps * synapses.input.batch;
    const dim3 blocks(ceil_div<Index>(rows * w.x.out, threads), ceil_div(w.y.out, slid_rows));
    launch_in_slabs(stream, slide_patches, blocks, threads, job, Divisor(synapses.input.batch));
    return;
  }
  const bool many = layout.steps >= many_steps;
  const dim3 blocks(ceil_div(columns * layout.words, threads),
                    ceil_div(layout.steps, many ? many_steps : 1));
  launch_in_slabs(stream, many ? gather_patches<many_steps> : gather_patches<1>, blocks, threads,
                  job);
}

}  // namespace

// A warp for each few neurons needs a large layer to fill the GPU. A lag doubles the products, so
// that long patches gain nothing.
bool suits(const ConvDescriptor& descriptor, const ops::NeuronForward& neurons) {
  int words = 0;
  with_model(neurons.kernel, [&]<class Model>(Model, auto) { words = max_words<Model>; });
  const Index columns = Index{descriptor.out_pixels()} * neurons.spikes.batch;
  return !descriptor.dense() && descriptor.groups == 1 && neurons.spike_lag <= max_spike_lag &&
         descriptor.fan_in() <= words * word_bits && descriptor.out_channels % 2 == 0 &&
         descriptor.out_channels >= 6 && columns * descriptor.out_channels >= 8192 &&
         columns * max(descriptor.out_channels, +word_bits) < (1 << 30);
}

std::size_t patch_bytes(const ops::FusedSynapses& synapses) {
  const Layout layout(synapses);
  return sizeof(uint4) * layout.groups * (layout.early + layout.steps) * layout.words;
}

void write_patches(const Stream& stream, const ops::FusedSynapses& synapses,
                   const Tensor& cleared) {
  const Tensor input =
      synapses.input.window(-synapses.early, synapses.early + synapses.input.steps);
  gather(stream, {synapses.descriptor, input, synapses.patches}, true, cleared);
}

void write_patch_rows(const Stream& stream, const ConvDescriptor& descriptor, const Tensor& input,
                      void* to) {
  const Tensor as_steps{input.data, input.type, static_cast<int>(input.rows()), 1, input.features};
  gather(stream, {descriptor, as_steps, to}, false, {});
}

}  // namespace snn::cuda::synapse_scans
