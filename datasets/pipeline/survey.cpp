#include "datasets/pipeline/survey.hpp"

#include <algorithm>

#include "datasets/formats/formats.hpp"

namespace snn {

void Survey::add(const std::filesystem::path& path, const ReadOptions& options) {
  const DecoderPtr decoder = open_events(path, options);
  std::int64_t before_us = std::numeric_limits<std::int64_t>::min();
  for (std::span<const Event> block; !(block = decoder->next()).empty();) {
    events += std::ssize(block);
    times.add(block, path);
    for (const Event& event : block) {
      on_events += event.p == 1 ? 1 : 0;
      reach = {std::max(reach.height, event.y + 1), std::max(reach.width, event.x + 1)};
      sorted = sorted && event.t_us >= before_us;
      before_us = event.t_us;
    }
  }
  info = decoder->info;
}

}  // namespace snn
