// What is behind a Network: its loop, and the copies between that and the caller's arrays.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "graph/event_store.hpp"
#include "graph/number_store.hpp"
#include "graph/transfer.hpp"
#include "graph/views.hpp"
#include "snn/error.hpp"
#include "snn/network.hpp"
#include "train/carried_state.hpp"
#include "train/custom_loop.hpp"

namespace snn {

struct Network::Impl {
  CustomLoop loop;
  Executor& executor = loop.executor();
  EventStore events{executor.backend(), loop.spec().input};
  NumberStore numbers{executor.backend(), loop.spec().input};
  SampleStore& store =
      loop.spec().input.takes_numbers() ? static_cast<SampleStore&>(numbers) : events;
  ViewPort port;
  bool augments;
  Buffer<Word> graded{executor.backend(), 1};  ///< See ops::Import.
  bool has_had_numbers = false;
  Model origin{loop.spec(), {}};  ///< Without its parameters.
  std::vector<ParameterInfo> info;
  std::map<std::string, Buffer<int>> places;  ///< See ops::Reorder; made on first use.

  Impl(const NetworkSpec& spec, const Device& device, const NetworkOptions& options)
      : loop(spec, device, options), port(device), augments(options.augment != AugmentSpec{}) {
    store.augment(options.augment, options.seed, std::numeric_limits<int>::max());
    for (const Parameter& parameter : executor.graph().parameters())
      info.push_back(describe(parameter));
  }

  static ParameterInfo describe(const Parameter& p) {
    using enum ParameterInfo::Kind;
    return {p.name(), p.shape,
            p.learned     ? learned
            : p.statistic ? statistic
                          : fixed,
            p.lowest, p.highest};
  }

  [[nodiscard]] Shape shape_of(ValueId id) const { return executor.graph()[id].shape; }
  [[nodiscard]] CarriedState state() { return {loop.state(), loop.last().batch}; }

  void start(const CustomLoop::Request& request, const std::optional<ArrayView>& from) {
    if (request.carry_state) executor.reset();
    if (from)
      CarriedState{executor.state(), request.batch}.read(*from, "the state", port,
                                                         executor.backend());
  }

  void read_gradient(const ArrayView& from, const std::string& what, ValueId id, Context& ctx) {
    const Tensor to = ctx.gradient(id);
    check_signal(from, "the gradient of " + what, shape_of(id), to.steps, loop.last().batch);
    read_signal(from, shape_of(id), to);
  }

  void fill(std::span<const Sample> samples, const Tensor& input, bool training) {
    const bool changes = training && augments;
    if (!changes && &store == &events) {
      events.bin_samples(samples, input, 0);
      return;
    }
    std::vector<const Sample*> chosen;
    for (const Sample& sample : samples) chosen.push_back(&sample);
    store.assign(store.select(chosen).samples);
    store.fill(changes ? executor.batch() : ops::Batch{}, input, 0);
  }

  void write_signal(const Tensor& from, const Shape& shape, const char* what, const ArrayView& to) {
    check_signal(to, what, shape, from.steps, loop.last().batch);
    port.write(to, ViewPort::Kind::signal, [&](const ops::Strided& own) {
      executor.backend().run(ops::Export{from, shape, own});
    });
  }

  void read_signal(const ArrayView& from, const Shape& shape, const Tensor& to,
                   Word* check = nullptr) {
    port.read(from, ViewPort::Kind::signal, [&](const ops::Strided& own) {
      executor.backend().run(ops::Import{own, shape, to, check});
    });
  }

  [[nodiscard]] const Parameter& find(const std::string& name, const ArrayView& like) const {
    const auto found = std::ranges::find(info, name, &ParameterInfo::name);
    if (found == info.end()) {
      std::vector<std::string> names;
      names.reserve(info.size());
      for (const ParameterInfo& p : info) names.push_back(p.name);
      throw InputError(fmt::format("the network has no parameter \"{}\".\n  It has {}.", name,
                                   fmt::join(names, ", ")));
    }
    if (like.shape != found->shape) {
      throw InputError(fmt::format("the parameter \"{}\" has shape [{}], and the array [{}].", name,
                                   fmt::join(found->shape, ", "), fmt::join(like.shape, ", ")));
    }
    return executor.graph().parameters()[found - info.begin()];
  }

  const int* places_of(const Parameter& parameter) {
    if (!parameter.stored) return nullptr;
    Buffer<int>& own = places[parameter.name()];
    if (own.size() == 0) {
      const Index rows = parameter.shape.front();
      const Index columns = parameter.count() / rows;
      std::vector<int> list(rows + columns);
      for (Index i = 0; i < rows; ++i) list[i] = static_cast<int>(parameter.stored(i * columns));
      for (Index i = 0; i < columns; ++i)
        list[rows + i] = static_cast<int>(parameter.stored(i)) - list[0];
      own = {executor.backend(), list};
    }
    return own.data();
  }

  void copy(const NamedViews& arrays, Buffer<float>& flat, bool inward) {
    std::vector<const Parameter*> found;
    for (const auto& [name, array] : arrays) {
      found.push_back(&find(name, array));
      port.check(array, !inward);
    }
    ops::Reorders waiting;
    const auto run = [&] {
      if (waiting.count > 0) executor.backend().run(waiting);
      waiting.count = 0;
    };
    for (auto next = found.begin(); const auto& named : arrays) {
      const ArrayView& array = named.second;
      const Parameter& parameter = **next++;
      const auto rows = static_cast<int>(parameter.shape.front());
      // Tied parameters are written to one array, where the last must win.
      const auto shares = [&](const ops::Reorder& other) { return other.array.data == array.data; };
      if (std::any_of(waiting.of, waiting.of + waiting.count, shares)) run();
      const auto reorder = [&](const ops::Strided& own) {
        waiting.add({own, places_of(parameter), flat.data() + parameter.offset, rows,
                     static_cast<int>(parameter.count() / rows), inward});
        // The port's stand-in for an array lasts only as long as this call.
        if (waiting.count == ops::Reorders::max_count || port.travels(array)) run();
      };
      inward ? port.read(array, ViewPort::Kind::parameter, reorder)
             : port.write(array, ViewPort::Kind::parameter, reorder);
    }
    run();
  }

  void require_gradients() const {
    if (!loop.has_gradients()) throw InputError("there are no gradients before backward().");
  }
};

}  // namespace snn
