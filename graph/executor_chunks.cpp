// How an Executor takes a sample through its stages, chunk by chunk.
//
// Each stage has a queue. Going forward, it starts a chunk once the stage before has sent it, so
// the stages advance as a wavefront. Going backward, it computes a chunk again from the kept spikes
// of that stage, while its neighbours go backward.
#include <ranges>

#include "core/ops/reduce.hpp"
#include "graph/executor.hpp"
#include "graph/moves.hpp"

namespace snn {

std::function<void()> Executor::feeding(const Feed& feed, int steps, int first_step) {
  if (!feed) return {};
  Tensor input = context(Mode::inference, steps, first_step).value(graph_.input);
  input.data = next_input_.data();
  input.history = 0;
  return [&feed, input, first_step] { feed(input, first_step); };
}

void Executor::begin_chunk(Context& ctx, bool fed) {
  std::vector<ops::Move> moves;
  if (fed) {
    const Tensor input = ctx.value(graph_.input);
    moves.push_back(ops::Move::of(next_input_.data(), input.data, input.bytes()));
    backend_->join(0);
  }
  const bool back = ctx.mode() == Mode::again;
  if (back || ctx.mode() == Mode::preview) {
    const int index = ctx.first_step(graph_.input) / graph_.options.chunk;
    std::byte* next = chunk_states_.data() + index * state_bytes();
    each_carried(Slot::Kind::state, [&](std::byte* data, const MemoryPlan::Use& use) {
      std::byte* kept = std::exchange(next, next + use.carried);
      if (use.stage == ctx.stage().index)
        moves.push_back(ops::Move::of(back ? kept : data, back ? data : kept, use.carried));
    });
  }
  run_moves(*backend_, moves);
}

void Executor::join_stages() {
  for (const Stage& stage : graph_.stages | std::views::drop(1)) {
    backend_->on_queue(stage.index, [&] { backend_->join(); });
    backend_->wait_for_queue(stage.index);
  }
}

void Executor::forward(Mode mode, int steps, const Feed& feed) {
  const int chunk = graph_.options.chunk;
  if (recomputes() && !graph_.options.callers_state) reset();
  bool last = false;
  for (int first = 0; !last; first += chunk) {
    last = context(mode, steps, first).last_chunk();
    const Mode own = mode == Mode::training && !last ? Mode::preview : mode;
    for (const Stage& stage : graph_.stages) {
      backend_->on_queue(stage.index, [&] {
        if (stage.in) backend_->wait_for_queue(stage.index - 1);
        Context ctx = context(stage, storage(), own, steps, first);
        begin_chunk(ctx, feed && !stage.in && first > 0);
        ctx.run_forward(last || stage.in ? nullptr : feeding(feed, steps, first + chunk));
        if (!last) carry(chunk, stage.index);
      });
    }
  }
  join_stages();
}

void Executor::add_chunk_gradients(const Stage& stage) {
  if (stage.end_float == stage.first_float) return;
  backend_->run(ops::Add{chunk_gradients_.data() + stage.first_float,
                         gradients_.data() + stage.first_float,
                         stage.end_float - stage.first_float});
}

// The last chunk writes `gradients_`. Each earlier chunk writes `chunk_gradients_`, which are added
// while the chunk before it is recomputed.
void Executor::backward_chunk(const Stage& stage, int steps, int first_step, const Feed& feed) {
  const int chunk = graph_.options.chunk;
  const bool fed = feed && !stage.in;
  Storage own = storage();
  Context again = context(stage, own, Mode::again, steps, first_step);
  if (!again.last_chunk()) {
    const bool adds = !context(Mode::again, steps, first_step + chunk).last_chunk();
    begin_chunk(again, fed);
    again.run_forward([&] {
      if (adds) add_chunk_gradients(stage);
    });
    backend_->join(0);
    own.gradients = chunk_gradients_.data();
  }
  if (fed && first_step > 0) backend_->on_side_stream(0, feeding(feed, steps, first_step - chunk));
  if (stage.out) backend_->wait_for_queue(stage.index + 1);
  context(stage, own, Mode::training, steps, first_step).run_backward({}, [&] {
    // The first node overwrites the gradient that it sent for the chunk after this one.
    if (stage.in) backend_->wait_for_queue(stage.index - 1);
  });
}

void Executor::backward(int steps, const Feed& feed, const Context::GradientsDone& done) {
  if (!recomputes()) {
    context(Mode::training, steps).run_backward(done);
    backend_->join();
    return;
  }
  const auto each_learning_stage = [&](const auto& enqueue) {
    for (const Stage& stage : graph_.stages | std::views::reverse) {
      if (stage.out && !graph_[stage.out->spikes].requires_gradient) return;
      backend_->on_queue(stage.index, [&] { enqueue(stage); });
    }
  };
  for (const Stage& stage : graph_.stages | std::views::drop(1))
    backend_->on_queue(stage.index, [&] { backend_->wait_for_queue(0); });
  const int chunk = graph_.options.chunk;
  const int last = ((steps > 0 ? steps : graph_.options.steps) - 1) / chunk * chunk;
  for (int first = last; first >= 0; first -= chunk) {
    each_learning_stage([&](const Stage& stage) { backward_chunk(stage, steps, first, feed); });
    // Only now, or each stage would wait for the gradients of the next one's weights too.
    each_learning_stage([&](const Stage&) { backend_->join(); });
  }
  if (last > 0) each_learning_stage([&](const Stage& stage) { add_chunk_gradients(stage); });
  join_stages();
  if (done) done(0);
  backend_->join();
}

}  // namespace snn
