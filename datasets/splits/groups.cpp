#include "datasets/splits/groups.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/text.hpp"
#include "snn/error.hpp"

namespace snn {

std::vector<std::string> groups_of(const Dataset& dataset) {
  std::set<std::string> groups;
  for (const std::vector<Sample>* samples : dataset.splits()) {
    for (const Sample& sample : *samples) {
      if (sample.group.empty()) {
        throw InputError(fmt::format(
            "{}: has no group, so none can be left out\n  Give each sample one: in a list's column "
            "\"group\", or in a field of data.pattern.",
            sample.name));
      }
      groups.insert(sample.group);
    }
  }
  if (groups.size() < 2) throw InputError("the data has only one group, so none can be left out.");
  return {groups.begin(), groups.end()};
}

void leave_group_out(Dataset& dataset, const std::string& group) {
  const std::vector<std::string> groups = groups_of(dataset);
  const std::string wanted =
      std::ranges::count(groups, group) > 0 ? group : normal_form(group, true);
  if (std::ranges::count(groups, wanted) == 0) {
    throw InputError(
        fmt::format("data.leave_out is \"{}\", which is no group of the data\n  Its groups are {}.",
                    group, fmt::join(groups, ", ")));
  }
  std::array<std::vector<Sample>, 3> before;
  for (std::size_t split = 0; split < before.size(); ++split)
    before[split].swap(*dataset.splits()[split]);
  for (std::size_t split = 0; split < before.size(); ++split) {
    for (Sample& sample : before[split]) {
      const std::size_t now = sample.group == wanted ? 2 : split == 1 ? 1 : 0;
      dataset.splits()[now]->push_back(std::move(sample));
    }
  }
}

}  // namespace snn
