#include "tests/engine/lava_case.hpp"

#include <set>

#include "core/hdf5/handle.hpp"
#include "neurons/catalog.hpp"
#include "tests/support/files.hpp"

namespace snn::test {
namespace {

using hdf5::Handle;

Handle attribute_of(const hdf5::File& file, const std::string& group, const std::string& key) {
  const Handle opened(H5Fopen(file.path().c_str(), H5F_ACC_RDONLY, hdf5::file_access().id()));
  return Handle(H5Aopen_by_name(opened.id(), group.c_str(), key.c_str(), H5P_DEFAULT, H5P_DEFAULT));
}

}  // namespace

std::vector<LavaCase> LavaCase::all(const std::string& file) {
  const hdf5::File opened = hdf5::File::open(fixture("reference/lava-dl/" + file + ".h5"));
  std::set<std::string> groups;
  for (const std::string& dataset : opened.datasets("/"))
    groups.insert(dataset.substr(0, dataset.find('/')));
  std::vector<LavaCase> cases;
  cases.reserve(groups.size());
  for (const std::string& group : groups) cases.push_back({opened, group});
  EXPECT_FALSE(cases.empty()) << file;
  return cases;
}

std::vector<double> LavaCase::numbers(const std::string& key) const {
  const Handle attribute = attribute_of(file_, group_, key);
  if (!attribute.valid()) return {};
  std::vector<double> values(
      H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute.id())).id()));
  EXPECT_GE(H5Aread(attribute.id(), H5T_NATIVE_DOUBLE, values.data()), 0) << key;
  return values;
}

double LavaCase::number(const std::string& key, double fallback) const {
  const std::vector<double> values = numbers(key);
  return values.empty() ? fallback : values.front();
}

std::string LavaCase::text(const std::string& key) const {
  const Handle attribute = attribute_of(file_, group_, key);
  if (!attribute.valid()) return {};
  const Handle type(H5Aget_type(attribute.id()));
  if (H5Tis_variable_str(type.id()) <= 0) {
    std::string fixed(H5Tget_size(type.id()) + 1, '\0');
    H5Aread(attribute.id(), type.id(), fixed.data());
    return fixed.substr(0, fixed.find('\0'));
  }
  char* held = nullptr;
  H5Aread(attribute.id(), type.id(), static_cast<void*>(&held));
  std::string result = held;
  H5free_memory(held);
  return result;
}

NeuronSpec LavaCase::neuron(const std::string& model) const {
  NeuronSpec spec{model};
  for (const NeuronField& field : neuron_model(model).fields) {
    const std::string key(field.key);
    const std::vector<double> given = numbers(key);
    if (given.empty() || key == "bias") continue;
    spec.values[key] = given.front();
    if (given.size() == 2) spec.upper_values[key] = given.back();
  }
  for (const NeuronOption& option : neuron_model(model).options) {
    const std::string key(option.key);
    if (option.is_flag() && !numbers(key).empty())
      spec.options[key] = number(key) != 0 ? "true" : "false";
    if (key == (model == "sigma_delta" ? "learn_threshold" : "learn_decays"))
      spec.options[key] = "true";
  }
  return spec;
}

}  // namespace snn::test
