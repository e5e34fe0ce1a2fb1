#include "cpu/backend.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <typeindex>
#include <unordered_map>
#include <utility>

#include "core/ops/grouped.hpp"
#include "core/ops/reduce.hpp"
#include "cpu/features.hpp"
#include "cpu/kernels.hpp"
#include "cpu/memory.hpp"
#include "cpu/threads.hpp"
#include "snn/error.hpp"

namespace snn::cpu {
namespace {

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable;
#ifdef SNN_HAS_AVX512
  if (has_avx512()) usable.push_back(&avx512::kernels);
#endif
#ifdef SNN_HAS_AVX2
  if (has_avx2()) usable.push_back(&avx2::kernels);
#endif
#ifdef SNN_HAS_BASELINE
  usable.push_back(&baseline::kernels);
#endif
  if (!usable.empty()) return usable;
  throw DeviceError(
      "this build has kernels only for the processor that it was made on.\n  Build it again with "
      "-DSNN_NATIVE=OFF.");
}

class Replay final : public CapturedGraph {
 public:
  explicit Replay(std::function<void()> enqueue) : enqueue_(std::move(enqueue)) {}
  void launch() override { enqueue_(); }

 private:
  std::function<void()> enqueue_;
};

class CpuRecurrence final : public Recurrence {
 public:
  explicit CpuRecurrence(const Kernels& kernels) : kernels_(kernels) {}

  [[nodiscard]] std::size_t workspace_bytes(const Tensor& /*spikes*/) const override { return 0; }
  void run(const ops::RecurrentForward& op) override { kernels_.recurrent_forward(op); }
  void run(const ops::RecurrentBackward& op) override { kernels_.recurrent_backward(op); }
  void run(const ops::RecurrentResponsesForward& op) override {
    kernels_.recurrent_responses_forward(op);
  }
  void run(const ops::RecurrentResponsesBackward& op) override {
    kernels_.recurrent_responses_backward(op);
  }

 private:
  const Kernels& kernels_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Kernels& kernels) : kernels_(kernels), recurrence_(kernels) {
    for (const std::span<const PortableKernel> table :
         {kernels.portable, *kernels.losses, *kernels.shortcuts}) {
      for (const auto& [type, kernel] : table) portable_[*type] = kernel;
    }
  }

  [[nodiscard]] std::string name() const override {
    const int threads = thread_count();
    return fmt::format("cpu ({}, {} thread{})", kernels_.name, threads, threads == 1 ? "" : "s");
  }
  [[nodiscard]] bool has_mixed_precision() const override { return false; }

  [[nodiscard]] std::size_t free_bytes() const override { return available_bytes(); }

  void* allocate(std::size_t bytes, Place /*place*/) override {
    // A scan touches another page at every step, so large arrays ask for huge pages.
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const bool large = bytes >= huge_page;
    void* data = nullptr;
    if (posix_memalign(&data, large ? huge_page : 256, max<std::size_t>(bytes, 1)) != 0) {
      throw DeviceError(fmt::format(
          "out of memory: {} MiB more were needed.\n  Use a smaller batch, or free some memory.",
          bytes >> 20U));
    }
#ifdef MADV_HUGEPAGE
    if (large) madvise(data, bytes, MADV_HUGEPAGE);
#endif
    return data;
  }
  void release(void* data, Place /*place*/) noexcept override { std::free(data); }
  void upload(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override { upload(to, from, bytes); }
  void synchronize() override {}

  void zero(void* data, std::size_t bytes) override { std::memset(data, 0, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override { upload(to, from, bytes); }
  void run(const ops::PrepareGradient& /*op*/) override {}
  void run(const ops::SynapseForward& op) override {
    op.descriptor.groups > 1 ? run(ops::GroupedProduct(op)) : kernels_.synapse_forward(op);
  }
  void run(const ops::SynapseBackward& op) override {
    op.descriptor.groups > 1 ? run(ops::GroupedProduct(op)) : kernels_.synapse_backward(op);
  }
  void run(const ops::SynapseGradient& op) override {
    if (op.descriptor.groups == 1) {
      kernels_.synapse_gradient(op);
      return;
    }
    const ops::GroupedGradient grouped{op};
    run(grouped);
    run(ops::SumRows{grouped.sums(), grouped.parts(), op.descriptor.weights(), op.d_weights});
  }
  void run(const ops::Gather& op) override { kernels_.gather(op); }
  void run(const ops::NeuronForward& op) override { kernels_.neuron_forward(op); }
  void run(const ops::PooledNeuronForward& op) override {
    run(op.pool);
    run(op.neurons);
  }
  void run(const ops::NeuronBackward& op) override { kernels_.neuron_backward(op); }
  void run(const ops::CellForward& op) override { kernels_.cell_forward(op); }
  void run(const ops::CellBackward& op) override { kernels_.cell_backward(op); }
  void run(const ops::Portable& op) override { portable_.at (*op.type)(op.op); }

  [[nodiscard]] std::size_t workspace_bytes(const ops::SynapseForward& /*op*/) const override {
    return 0;
  }
  [[nodiscard]] std::size_t workspace_bytes(const ops::SynapseBackward& /*op*/) const override {
    return 0;
  }
  [[nodiscard]] std::size_t workspace_bytes(const ops::SynapseGradient& op) const override {
    if (op.descriptor.groups > 1) return ops::GroupedGradient{op}.workspace_bytes();
    const int parts = gradient_parts(op.descriptor);
    return parts == 1 ? 0 : parts * op.descriptor.weights() * sizeof(float);
  }

  [[nodiscard]] Recurrence* recurrence(const RecurrentLayer& layer) override {
    const bool fits =
        layer.kind != RecurrentLayer::Kind::own && layer.neurons <= max_recurrent_neurons;
    return fits ? &recurrence_ : nullptr;
  }

  void on_side_stream(int /*side_stream*/, const std::function<void()>& enqueue) override {
    enqueue();
  }
  void join() override {}

  std::unique_ptr<CapturedGraph> capture(std::function<void()> enqueue) override {
    return std::make_unique<Replay>(std::move(enqueue));
  }

 private:
  const Kernels& kernels_;
  CpuRecurrence recurrence_;
  std::unordered_map<std::type_index, void (*)(const void*)> portable_;
};

}  // namespace

std::vector<std::string_view> instruction_sets() {
  std::vector<std::string_view> names;
  for (const Kernels* kernels : usable_kernels()) names.push_back(kernels->name);
  return names;
}

std::unique_ptr<Backend> open(std::string_view instruction_set) {
  for (const Kernels* kernels : usable_kernels()) {
    if (instruction_set.empty() || kernels->name == instruction_set) {
      return std::make_unique<CpuBackend>(*kernels);
    }
  }
  throw DeviceError(fmt::format("this processor cannot run \"{}\" code", instruction_set));
}

}  // namespace snn::cpu
