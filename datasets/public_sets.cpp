#include "datasets/public_sets.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

std::string mendeley(std::string_view set, std::string_view file) {
  return fmt::format("https://data.mendeley.com/public-files/datasets/{}/files/{}/file_downloaded",
                     set, file);
}

// The other address, figshare.com/ndownloader, answers programs with an empty 202.
std::string figshare(int file) {
  return fmt::format("https://ndownloader.figshare.com/files/{}", file);
}

RemoteFile heidelberg(const std::string& name, const std::string& md5) {
  return {name, "https://zenkelab.org/datasets/" + name, md5};
}

std::string folded(std::string_view name) {
  std::string result = lower_case(name);
  std::erase_if(result, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return result;
}

std::string shell_word(const std::string& text) {
  if (text.find_first_of(" \t\n\"'$&()*;<>?[\\]`{|}!#~") == std::string::npos) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

/// The name of the set that the config's paths suggest.
std::string_view suggested_name(const DataSpec& data) {
  const std::string text = folded(data.path.filename().string() + "/" + data.train.source.string());
  constexpr std::pair<std::string_view, std::string_view> clues[]{{"fashion", "fashion-mnist"},
                                                                  {"nmnistsmall", "nmnist-small"},
                                                                  {"train1k", "nmnist-small"},
                                                                  {"nmnist", "nmnist"},
                                                                  {"trialsto", "dvs-gesture-ibm"},
                                                                  {"ibmgesture", "dvs-gesture"},
                                                                  {"dvsgesture", "dvs-gesture"},
                                                                  {"shdtrain", "shd"},
                                                                  {"ssctrain", "ssc"},
                                                                  {"tidigits", "ntidigits"},
                                                                  {"caltech101", "ncaltech101"},
                                                                  {"ncars", "ncars"},
                                                                  {"cifar10dvs", "cifar10-dvs"}};
  for (const auto& [clue, name] : clues) {
    if (text.find(clue) != std::string::npos) return name;
  }
  return {};
}

}  // namespace

// The addresses and checksums are those that Tonic and SpikingJelly record.
std::span<const PublicSet> public_sets() {
  static const std::vector<PublicSet> sets{
      {"nmnist",
       "N-MNIST",
       {{"train.zip", mendeley("468j46mzdv", "39c25547-014b-4137-a934-9d29fa53c7a0"),
         "20959b8e626244a1b502305a9e6e2031"},
        {"test.zip", mendeley("468j46mzdv", "05a4d654-7e03-4c15-bdfa-9bb2bcbea494"),
         "69ca8762b2fe404d9b9bad1103e97832"}}},
      {"nmnist-small",
       "SLAYER's 1,100 samples of N-MNIST",
       {{"NMNISTsmall.zip",
         "https://github.com/bamsumit/slayerPytorch/raw/master/example/02_NMNIST_MLP/"
         "NMNISTsmall.zip",
         ""}}},
      {"ncaltech101",
       "N-Caltech101",
       {{"Caltech101.zip", mendeley("cy6cvx3ryv", "36b5c52a-b49d-4853-addb-a836a8883e49"),
         "66201824eabb0239c7ab992480b50ba3"}}},
      {"ncars",
       "N-CARS",
       {{"Prophesee_Dataset_n_cars.zip", "", "553ce464d6e5e617b3c21ce27c19368e"}},
       "fill in the form at https://www.prophesee.ai/dataset-n-cars-download/"},
      {"cifar10-dvs",
       "CIFAR10-DVS",
       {{"CIFAR10DVS.zip", figshare(38023437), "ce3a4a0682dc0943703bd8f749a7701c"}}},
      {"dvs-gesture",
       "DVS128 Gesture, as Tonic's clips",
       {{"ibmGestureTrain.tar.gz", figshare(38022171), "3a8f0d4120a166bac7591f77409cb105"},
        {"ibmGestureTest.tar.gz", figshare(38020584), "56070e45dadaa85fff82e0fbfbc06de5"}}},
      {"dvs-gesture-ibm",
       "DVS128 Gesture, as IBM's recordings",
       {{"DvsGesture.tar.gz", "", "8a5c71fb11e24e5ca5b11866ca6c00a1"}},
       "open https://ibm.ent.box.com/s/3hiq58ww1pbbjrinh367ykfdf60xsfm8/folder/50167556794"},
      {"shd",
       "Spiking Heidelberg Digits",
       {heidelberg("shd_train.h5.zip", "f3252aeb598ac776c1b526422d90eecb"),
        heidelberg("shd_test.h5.zip", "1503a5064faa34311c398fb0a1ed0a6f")}},
      {"ssc",
       "Spiking Speech Commands",
       {heidelberg("ssc_train.h5.zip", "d102be95e7144fcc0553d1f45ba94170"),
        heidelberg("ssc_valid.h5.zip", "b4eee3516a4a90dd0c71a6ac23a8ae43"),
        heidelberg("ssc_test.h5.zip", "a35ff1e9cffdd02a20eb850c17c37748")}},
      {"ntidigits",
       "N-TIDIGITS",
       {{"n-tidigits.hdf5",
         "https://www.dropbox.com/scl/fi/1x4lxt9yyw25sc3tez8oi/"
         "n-tidigits.hdf5?e=2&rlkey=w8gi5udvib2zqzosusa5tr3wq&dl=1",
         "360a2d11e5429555c9197381cf6b58e0"}}},
      {"fashion-mnist", "Fashion-MNIST", {}, "run: sudo apt install dataset-fashion-mnist"},
  };
  return sets;
}

const PublicSet& public_set(std::string_view name) {
  std::string names;
  for (const PublicSet& set : public_sets()) {
    if (folded(set.name) == folded(name)) return set;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", set.name);
  }
  throw InputError(
      fmt::format("there is no data set called \"{}\"\n  The names are {}.", name, names));
}

std::string how_to_get(const DataSpec& data) {
  const std::string_view name = data.name.empty() ? suggested_name(data) : data.name;
  if (name.empty()) return "";
  const PublicSet& set = public_set(name);
  if (set.files.empty()) return fmt::format("\n  To get {}, {}", set.title, set.by_hand);
  return fmt::format("\n  To get {}, run:\n    snn-data download {} {}", set.title, set.name,
                     data.path.empty() ? "DIR" : shell_word(data.path.lexically_normal()));
}

}  // namespace snn
