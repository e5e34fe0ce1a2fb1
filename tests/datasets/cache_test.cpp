#include <cstdlib>
#include <functional>

#include "tests/datasets/data_set.hpp"

namespace snn::test::cache_test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;

class Cached : public DataSet {
 protected:
  Cached() {
    setenv("RANVIER_CACHE", folder.path().c_str(), 1);
    dir.write(
        "a.csv",
        csv({{0, 1, 2, 1}, {1, 1, 2, 1}, {1500, 3, 0, 0}, {30'000, 2, 2, 0}, {49'000, 4, 2, 0}}));
    dir.write("t.bsn", bsn({{1, 0, 9000, 2}}));
    dir.write("t.bs1", bs1({{7, 3, 0, 1}}));
    dir.write("list.csv", "file,label,target,value\na,0,t.bsn\na,1,t.bs1\n");
    data.train.source = "list.csv";
    input.steps = 25;
  }
  ~Cached() override {
    setenv("RANVIER_CACHE", usual_.c_str(), 1);
    unsetenv("RANVIER_CACHE_GB");
  }

  void expect_as_without_cache(bool from_cache) {
    const Dataset got = load();
    EXPECT_EQ(got.from_cache, from_cache);
    data.cache = false;
    const Dataset fresh = load();
    data.cache = true;
    const auto members = [](const Sample& s) {
      return std::tie(s.name, s.input, s.label, s.has_target, s.target, s.counts, s.outside,
                      s.values, s.slice);
    };
    EXPECT_TRUE(std::ranges::equal(got.train, fresh.train, {}, members, members));
    EXPECT_EQ(got.events, fresh.events);
    EXPECT_EQ(got.warnings, fresh.warnings);
  }
  [[nodiscard]] std::vector<fs::path> stored() const {
    return {fs::directory_iterator(folder.path()), fs::directory_iterator()};
  }

  ScratchDir folder;

 private:
  std::string usual_ = std::getenv("RANVIER_CACHE");
};

TEST_F(Cached, NoChangeOfSettingsOrFilesLeavesItStale) {
  const auto same_size_and_date = [&] {
    const fs::path path = dir.path() / "a.csv";
    const auto date = fs::last_write_time(path);
    std::string text = read_file(path);
    text[10] = '0';
    fs::last_write_time(dir.write("a.csv", text), date);
  };
  for (const std::function<void()>& change : std::initializer_list<std::function<void()>>{
           [] {}, [&] { input.steps = 50; }, [&] { input.dt_ms = 2; },
           [&] { input.sum_events = true; }, [&] { input.shape.width = 5; },
           [&] { input.preprocess.flip_x = true; }, [&] { input.preprocess.refractory_ms = 1; },
           [&] { input.read.time_unit = TimeUnit::ns; }, same_size_and_date,
           [&] { dir.write("t.bs1", bs1({{7, 4, 0, 1}})); },
           [&] { dir.write("list.csv", "a 2\n"); }, [&] { data.slice = true; }}) {
    change();
    expect_as_without_cache(false);
    expect_as_without_cache(true);
  }
}

TEST_F(Cached, DamageIsFoundAndMended) {
  load();
  const fs::path path = stored().at(0);
  const std::string bytes = read_file(path);
  for (std::size_t at = 0; at < bytes.size(); at += 13) {
    std::string changed = bytes;
    changed[at] ^= 0x10;
    folder.write(path, at % 2 == 0 ? changed : bytes.substr(0, at));
    expect_as_without_cache(false);
  }
  expect_as_without_cache(true);
}

TEST_F(Cached, ChangingASampleChangesNoOther) {
  load();
  Dataset set = load();
  const Sample copy = set.train[0];
  set.train[0].input[0].index = 0;
  set.train[1].input.push_back({99'000, 1});
  EXPECT_EQ(copy.input[0].index, 19);
  EXPECT_EQ(set.train[1].input.size(), 5);
  expect_as_without_cache(true);
}

TEST_F(Cached, TheOldestGoesAndOtherFilesStay) {
  const fs::path notes = folder.write("notes.txt", "mine");
  load();
  setenv("RANVIER_CACHE_GB", "2e-7", 1);
  input.steps = 50;
  load();
  EXPECT_THAT(stored(), testing::AllOf(testing::SizeIs(2), Contains(notes)));
  expect_as_without_cache(true);
}

TEST_F(Cached, AFolderThatCannotBeWrittenCostsOnlyAWarning) {
  setenv("RANVIER_CACHE", (dir.path() / "a.csv/cache").c_str(), 1);
  EXPECT_THAT(load().warnings, Contains(HasSubstr("RANVIER_CACHE")));
  setenv("RANVIER_CACHE", folder.path().c_str(), 1);
  setenv("RANVIER_CACHE_GB", "8e-8", 1);  // The first sample fits.
  const Dataset set = load();
  EXPECT_THAT(set.warnings, Contains(HasSubstr("larger than")));
  EXPECT_EQ(set.train[0].input, set.train[1].input);
  EXPECT_THAT(stored(), testing::IsEmpty());
  setenv("RANVIER_CACHE", (dir.path() / "a.csv/cache").c_str(), 1);
  data = {.path = fixture("sets/nmnist")};
  EXPECT_EQ(load().train.size(), 2);
}

}  // namespace
}  // namespace snn::test::cache_test
