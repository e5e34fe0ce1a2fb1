// Checkpoints, laid out as docs/files.md describes, and the models that files hold.
#include "snn/checkpoint.hpp"

#include <fmt/format.h>

#include <string_view>

#include "hdf5/file.hpp"
#include "hdf5/writer.hpp"
#include "io/exchange/destination.hpp"
#include "io/hdf5/checkpoint.hpp"
#include "io/hdf5/history.hpp"
#include "io/net/net.hpp"
#include "io/nir/nir.hpp"
#include "io/yaml/parse.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::string_view format_name = "ranvier-checkpoint";
constexpr std::int64_t format_version = 2;

/// Throws InputError unless the file is a checkpoint that this build can read. `wanted` completes
/// "it is not ...".
void check_format(const hdf5::File& file, std::string_view wanted) {
  const std::string path = file.path().string();
  if (!file.has_attribute("format")) {
    const char* other = nir::is_nir(file) ? "a NIR graph" : "another program's HDF5 file";
    throw InputError(fmt::format("{}: this is {}, not {}", path,
                                 net::is_net(file) ? "a .net file" : other, wanted));
  }
  if (const std::string found = file.read_text_attribute("format"); found != format_name) {
    throw InputError(fmt::format("{}: this is a \"{}\" file, not {}", path, found, wanted));
  }
  const double version = file.read_number_attribute("version");
  if (version > format_version) {
    throw InputError(
        fmt::format("{}: checkpoint version {} is newer than version {}, which this build reads\n"
                    "  Use the Ranvier that wrote it, or a later one.",
                    path, version, format_version));
  }
  if (version != 1 && version != 2) file.fail("version", "is not a known checkpoint version");
}

/// The lowest that can hold it, so that earlier releases read all that they can.
std::int64_t version_for(const Checkpoint& checkpoint) {
  return checkpoint.partial || checkpoint.config.training.micro_batches != 1 ? 2 : 1;
}

void write_arrays(hdf5::Writer& writer, const std::string& group, const Parameters& arrays) {
  for (const auto& [name, array] : arrays) {
    writer.write_array(fmt::format("{}/{}", group, name), array);
  }
}

Parameters read_arrays(const hdf5::File& file, const std::string& group) {
  Parameters arrays;
  for (const std::string& name : file.datasets(group)) {
    arrays.emplace(name, file.read_array(fmt::format("{}/{}", group, name)));
  }
  return arrays;
}

Config read_config(const hdf5::File& file) {
  Config config = parse_config(file.read_text("config"), file.path().string() + "/config");
  if (file.read_scalar<std::uint64_t>("random/seed") != config.training.seed) {
    file.fail("random/seed", "is not the seed of the stored config");
  }
  return config;
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  hdf5::Writer writer(path);
  writer.write_attribute("format", format_name);
  writer.write_attribute("version", version_for(checkpoint));
  writer.write_texts("config", {to_yaml(checkpoint.config)});
  writer.write_texts("classes", checkpoint.classes);
  writer.write_scalar("random/seed", checkpoint.config.training.seed);
  writer.write_scalar("random/step", checkpoint.step);
  write_arrays(writer, "parameters", checkpoint.parameters);
  std::vector<std::string> moments;
  for (const auto& [moment, arrays] : checkpoint.optimizer) {
    moments.push_back(moment);
    write_arrays(writer, "optimizer/" + moment, arrays);
  }
  writer.write_texts("moments", moments);
  hdf5::write_history(writer, checkpoint.history);
  if (checkpoint.partial) hdf5::write_partial(writer, *checkpoint.partial);
  writer.commit();
}

Checkpoint load_checkpoint(const std::filesystem::path& path) {
  const hdf5::File file = hdf5::File::open(path);
  check_format(file, "a checkpoint");
  Checkpoint checkpoint;
  checkpoint.config = read_config(file);
  checkpoint.parameters = read_arrays(file, "parameters");
  checkpoint.classes = file.read_texts("classes");
  checkpoint.step = file.read_scalar<std::int64_t>("random/step");
  for (const std::string& moment : file.read_texts("moments")) {
    checkpoint.optimizer.emplace(moment, read_arrays(file, "optimizer/" + moment));
  }
  checkpoint.history = hdf5::read_history(file);
  checkpoint.partial = hdf5::read_partial(file);
  return checkpoint;
}

Model hdf5::read_checkpoint_model(const File& file) {
  check_format(file, "a checkpoint, a .net file or a NIR graph");
  const Config config = read_config(file);
  return model_of(config, read_arrays(file, "parameters"), file.read_texts("classes"));
}

void save_model(const std::filesystem::path& path, const Model& model, bool overwrite) {
  require_dt(model);
  exchange::check_destination(path, ModelFormat::checkpoint,
                              overwrite ? Overwrite::any : Overwrite::same_kind);
  save_checkpoint(path, {config_of(model), model.parameters, model.classes});
}

}  // namespace snn
