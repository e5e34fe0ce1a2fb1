// Archives that lie beside what was unpacked from them.
#include <archive.h>
#include <archive_entry.h>

#include <map>

#include "datasets/files/archive.hpp"
#include "datasets/listing/layout.hpp"
#include "tests/datasets/data_set.hpp"

namespace snn::test::unpacked_test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

std::string zipped(const std::map<std::string, std::string>& files) {
  std::string bytes(1U << 16U, '\0');
  std::size_t used = 0;
  archive* zip = archive_write_new();
  archive_write_set_format_zip(zip);
  archive_write_open_memory(zip, bytes.data(), bytes.size(), &used);
  for (const auto& [name, content] : files) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(zip, entry);
    archive_write_data(zip, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(zip);
  return bytes.substr(0, used);
}

class Unpacked : public DataSet {
 protected:
  void unpack(const std::string& name) { extract(dir.path() / name, dir.path()); }

  /// Each has other events, so that none is a copy of another.
  std::string recording() { return csv({{++made_, 1, 1, 0}}); }

 private:
  int made_ = 0;
};

// As snn-data download leaves it, then as Tonic does, and then without the inner archives.
TEST_F(Unpacked, TheOuterArchiveOfCifar10DvsIsNoClass) {
  const auto check = [&] {
    EXPECT_THAT(Explorer::parts(dir.path()), ElementsAre(Key("airplane"), Key("cat")));
    const Dataset set = load();
    EXPECT_THAT(set.classes, ElementsAre("airplane", "cat"));
    EXPECT_EQ(set.train.size(), 2);
    EXPECT_THAT(set.warnings, IsEmpty());
  };
  dir.write("CIFAR10DVS.zip", zipped({{"README.txt", "About the data."},
                                      {"airplane.zip", zipped({{"airplane/0.csv", recording()}})},
                                      {"cat.zip", zipped({{"cat/0.csv", recording()}})}}));
  unpack("CIFAR10DVS.zip");
  check();
  for (const char* name : {"airplane.zip", "cat.zip"}) unpack(name);
  check();
  for (const char* name : {"airplane.zip", "cat.zip"}) fs::remove(dir.path() / name);
  check();
}

// Tonic unpacks the outer archive, and then the two inner ones into train/ and test/.
TEST_F(Unpacked, NcarsOpensAtEveryStage) {
  const auto split = [&](const std::string& name) {
    return zipped({{name + "/background/a.csv", recording()}, {name + "/cars/b.csv", recording()}});
  };
  dir.write("Prophesee_Dataset_n_cars.zip",
            zipped({{"n-cars_train.zip", split("train")}, {"n-cars_test.zip", split("test")}}));
  for (const char* name :
       {"Prophesee_Dataset_n_cars.zip", "n-cars_train.zip", "n-cars_test.zip", ""}) {
    const Dataset set = load();
    EXPECT_THAT(set.classes, ElementsAre("background", "cars"));
    EXPECT_EQ(set.train.size(), 2);
    EXPECT_EQ(set.test.size(), 2);
    if (*name != '\0') unpack(name);
  }
}

TEST_F(Unpacked, AFileThatTwoArchivesShareHidesNeither) {
  dir.write("a_train.zip", zipped({{"notes.md", "x"}, {"train/c/0.csv", recording()}}));
  dir.write("a_test.zip", zipped({{"notes.md", "x"}, {"test/c/0.csv", recording()}}));
  unpack("a_train.zip");
  EXPECT_THAT(Explorer::parts(dir.path()),
              ElementsAre(Key("a_test"), Key("notes.md"), Key("train")));
}

}  // namespace
}  // namespace snn::test::unpacked_test
