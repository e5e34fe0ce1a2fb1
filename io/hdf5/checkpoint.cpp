// Checkpoints, laid out as docs/files.md describes, and the models that files hold.
#include "snn/checkpoint.hpp"

#include <fmt/format.h>

#include <string_view>
#include <system_error>
#include <utility>

#include "core/hdf5/file.hpp"
#include "core/hdf5/writer.hpp"
#include "core/private_paths.hpp"
#include "io/hdf5/checkpoint.hpp"
#include "io/hdf5/history.hpp"
#include "io/hdf5/provenance.hpp"
#include "io/hidden_paths.hpp"
#include "io/yaml/parse.hpp"
#include "snn/error.hpp"
#include "snn/files.hpp"

namespace snn {
namespace {

constexpr std::string_view format_name = "ranvier-checkpoint";
constexpr std::int64_t format_version = 3;

/// Throws InputError unless the file is a checkpoint that this build can read. `wanted` completes
/// "it is not ...".
void check_format(const hdf5::File& file, std::string_view wanted) {
  const std::string path = file.path().string();
  if (!file.has_attribute("format")) {
    const char* other = hdf5::is_nir(file) ? "a NIR graph" : "another program's HDF5 file";
    throw InputError(fmt::format("{}: this is {}, not {}", path,
                                 hdf5::is_net(file) ? "a .net file" : other, wanted));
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
  if (version != 1 && version != 2 && version != 3)
    file.fail("version", "is not a known checkpoint version");
}

/// The data's folder is stored beside the config, as seen from the checkpoint's own.
void write_config(hdf5::Writer& writer, Config config, const std::filesystem::path& folder) {
  const std::filesystem::path root = hide_paths(config, folder);
  writer.write_texts("config", {to_yaml(config)});
  if (!root.empty()) writer.write_texts("data_path", {shareable_path(root, folder)});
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
  if (file.has("data_path")) {
    std::error_code ignored;
    const std::filesystem::path folder = canonical(file.path(), ignored).parent_path();
    config.data.path = (folder / file.read_text("data_path")).lexically_normal();
    if (!config.data.path.has_filename()) config.data.path = config.data.path.parent_path();
  }
  return config;
}

/// Versions 1 and 2 have no provenance.
Provenance read_provenance(const hdf5::File& file) {
  return file.read_number_attribute("version") < 3 ? Provenance{.by_position = true}
                                                   : hdf5::read_provenance(file, "provenance/");
}

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint,
                      bool open_ended = false) {
  hdf5::Writer writer(path);
  writer.write_attribute("format", format_name);
  writer.write_attribute("version", format_version);
  write_config(writer, checkpoint.config, path.parent_path());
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
  for (const auto& [name, values] : hdf5::provenance_tables("provenance/", checkpoint.provenance))
    writer.write<std::int64_t>(name, {std::ssize(values)}, values);
  if (open_ended) writer.write_scalar("open_ended", std::int64_t{1});
  writer.commit();
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  check_checkpoint_path(path);
  write_checkpoint(path, checkpoint);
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
  checkpoint.provenance = read_provenance(file);
  return checkpoint;
}

Model hdf5::read_checkpoint_model(const File& file) {
  check_format(file, "a checkpoint, a .net file or a NIR graph");
  const Config config = read_config(file);
  Model model = model_of(config, read_arrays(file, "parameters"), file.read_texts("classes"));
  model.provenance = snn::read_provenance(file);
  model.open_ended = file.has("open_ended");
  return model;
}

void save_model(const std::filesystem::path& path, const Model& model, bool overwrite) {
  require_dt(model);
  if (!overwrite) check_checkpoint_path(path);
  write_checkpoint(path,
                   {.config = config_of(model),
                    .parameters = model.parameters,
                    .classes = model.classes,
                    .provenance = model.provenance},
                   model.open_ended);
}

}  // namespace snn
