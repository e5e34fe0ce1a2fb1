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

/// A thread makes one word of a column's patch, for `Steps`. The last ones overlap those before.
template <int Steps>
__global__ void __launch_bounds__(threads)
    gather_patches(unsigned first_y, const __grid_constant__ Gathering job) {
  const Layout& layout = job.layout;
  const Tensor& input = job.synapses.input;
  const Index own = Index{blockIdx.x} * threads + threadIdx.x;
  const Index step_threads = Index{gridDim.x} * threads;
  const auto stretch = static_cast<int>(first_y + blockIdx.y);
#pragma unroll 1
  for (Index i = stretch * step_threads + own; i < job.cleared_words;
       i += ceil_div(layout.steps, Steps) * step_threads) {
    job.cleared[i] = 0;
  }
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
  for (int k = word * word_bits; k < end;) {
    const Segment segment = segment_at(job, output, k);
    const int count = min(segment.count, end - k);
    if (segment.source >= 0) {
      const Word* low = row + segment.source / word_bits;
      const bool straddles = segment.source % word_bits + count > word_bits;
      const Word mask = ~0U >> (word_bits - count);
      const unsigned place_value = 1U << k % word_bits;
#pragma unroll
      for (int j = 0; j < Steps; ++j) {
        const Word* at = low + std::size_t{step_words} * j;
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

void gather(const Stream& stream, const ops::FusedSynapses& synapses, bool by_groups,
            const Tensor& cleared) {
  const ConvDescriptor& w = synapses.descriptor;
  const Layout layout(synapses);
  const int columns = by_groups ? layout.groups * group_columns : layout.columns;
  const Index group = Index{group_columns} * layout.words;
  const bool many = layout.steps >= many_steps;
  const dim3 blocks(ceil_div(columns * layout.words, threads),
                    ceil_div(layout.steps, many ? many_steps : 1));
  launch_in_slabs(
      stream, many ? gather_patches<many_steps> : gather_patches<1>, blocks, threads,
      Gathering{synapses, layout, Divisor(layout.words), Divisor(w.x.out), Divisor(w.in_channels),
                Divisor(w.x.kernel), columns, by_groups ? group * layout.steps : group,
                by_groups ? group : Index{columns} * layout.words, cleared.row<Word>(0),
                cleared.rows() * cleared.words()});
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
  return sizeof(uint4) * layout.groups * layout.steps * layout.words;
}

void write_patches(const Stream& stream, const ops::FusedSynapses& synapses,
                   const Tensor& cleared) {
  gather(stream, synapses, true, cleared);
}

void write_patch_rows(const Stream& stream, const ConvDescriptor& descriptor, const Tensor& input,
                      void* to) {
  const Tensor as_steps{input.data, input.type, static_cast<int>(input.rows()), 1, input.features};
  gather(stream, {descriptor, as_steps, to}, false, {});
}

}  // namespace snn::cuda::synapse_scans
