// What Ranvier does for the HDF5 library: reading the global heap, locking, and surviving a crash.
#include <gmock/gmock.h>

#include <array>
#include <chrono>
#include <csignal>
#include <future>

#include "core/hdf5/file.hpp"
#include "core/hdf5/handle.hpp"
#include "core/hdf5/writer.hpp"
#include "snn/checkpoint.hpp"
#include "snn/files.hpp"
#include "tests/support/files.hpp"

namespace snn::test::hdf5_test {
namespace {

namespace fs = std::filesystem;
using hdf5::File;
using hdf5::Handle;
using testing::HasSubstr;
using Texts = std::vector<std::string>;

class Hdf5 : public testing::Test {
 protected:
  void write(const Texts& texts) const {
    hdf5::Writer writer(path);
    writer.write_strings("texts", {std::ssize(texts)}, texts);
    writer.commit();
  }

  ScratchDir scratch;
  fs::path path = scratch.path() / "a.h5";
};

TEST_F(Hdf5, ReadsStringsFromManyCollections) {
  Texts texts{"", "fünf", std::string(100'000, 'x')};
  for (int i = 0; i < 5000; ++i) texts.push_back(std::to_string(i * i));
  write(texts);
  EXPECT_EQ(File::open(path).read_texts("texts"), texts);
}

TEST_F(Hdf5, ReadsStringsAfterAUserBlockWithShortAddresses) {
  {
    const auto lock = lock_hdf5();
    const Handle creation(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_userblock(creation.id(), 512);
    H5Pset_sizes(creation.id(), 4, 4);
    const Handle file(H5Fcreate(path.c_str(), H5F_ACC_EXCL, creation.id(), H5P_DEFAULT));
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type.id(), H5T_VARIABLE);
    const hsize_t count = 3;
    const Handle layout(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(layout.id(), 1, &count);
    H5Pset_deflate(layout.id(), 1);
    const Handle set(H5Dcreate2(file.id(), "texts", type.id(),
                                Handle(H5Screate_simple(1, &count, nullptr)).id(), H5P_DEFAULT,
                                layout.id(), H5P_DEFAULT));
    const std::array<const char*, 3> texts{"one", nullptr, "three"};
    H5Dwrite(set.id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &texts);
    const Handle attribute(H5Acreate2(file.id(), "note", type.id(),
                                      Handle(H5Screate(H5S_SCALAR)).id(), H5P_DEFAULT,
                                      H5P_DEFAULT));
    H5Awrite(attribute.id(), type.id(), &texts);
  }
  const File file = File::open(path);
  EXPECT_EQ(file.read_texts("texts"), (Texts{"one", "", "three"}));
  EXPECT_EQ(file.read_text_attribute("note"), "one");
}

// No checksum covers the heap, so a changed letter goes unnoticed. A changed size or index must
// not.
TEST_F(Hdf5, RefusesADamagedHeap) {
  const Texts texts{"NIRGraph", "Affine__", "CubaLIF_"};
  write(texts);
  const std::string intact = read_file(path);
  const std::size_t heap = intact.find("GCOL");
  for (std::size_t bit = 0; bit < 8 * (16 + 3 * 24 + 16); ++bit) {
    const std::size_t at = bit / 8;
    const bool in_object = at >= 16 && at < 16 + 3 * 24;
    const std::size_t within = (at - 16) % 24;
    if (in_object && within >= 16) continue;
    std::string bytes = intact;
    bytes[heap + at] = static_cast<char>(bytes[heap + at] ^ 1U << bit % 8);
    scratch.write("a.h5", bytes);
    const std::string refusal =
        input_error([&] { EXPECT_EQ(File::open(path).read_texts("texts"), texts) << bit; });
    if (at < 5 || (in_object && (within < 2 || within >= 8))) {
      EXPECT_THAT(refusal, HasSubstr("the file is damaged")) << bit;
    }
  }
}

// h5py writes the oldest format, whose headers have no checksum.
TEST_F(Hdf5, RefusesASizeAboveItsMaximum) {
  const std::array<hsize_t, 2> size_and_maximum{77, 77};
  {
    const auto lock = lock_hdf5();
    const Handle access = hdf5::file_access();
    H5Pset_libver_bounds(access.id(), H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    const Handle file(H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access.id()));
    const Handle layout(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(layout.id(), 1, size_and_maximum.data());
    const Handle space(H5Screate_simple(1, size_and_maximum.data(), nullptr));
    const Handle set(H5Dcreate2(file.id(), "weight", H5T_NATIVE_FLOAT, space.id(), H5P_DEFAULT,
                                layout.id(), H5P_DEFAULT));
  }
  EXPECT_EQ(File::open(path).read<float>("weight").size(), 77);
  std::string bytes = read_file(path);
  bytes.at(bytes.find(reinterpret_cast<const char*>(&size_and_maximum), 0, 16) + 1) = 1;
  scratch.write("a.h5", bytes);
  EXPECT_THAT(input_error([&] { std::ignore = File::open(path).read<float>("weight"); }),
              HasSubstr("the file is damaged"));
}

TEST_F(Hdf5, EveryCallWaitsForTheLock) {
  const fs::path stored = fixture("released/checkpoint-2.h5");
  const Checkpoint checkpoint = load_checkpoint(stored);
  std::optional<File> file = File::open(stored);
  hdf5::Writer writer(scratch.path() / "b.h5");
  const std::vector<std::function<void()>> calls{
      [&] { load_checkpoint(stored); },           [&] { save_checkpoint(path, checkpoint); },
      [&] { std::ignore = file->has("config"); }, [&] { file.reset(); },
      [&] { writer.write_flag("flag", true); },   [&] { writer.commit(); }};
  for (const auto& call : calls) {
    auto lock = lock_hdf5();
    std::future<void> done = std::async(std::launch::async, call);
    // A slow machine cannot make this fail.
    EXPECT_EQ(done.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
    lock.unlock();
    done.get();
  }
}

TEST_F(Hdf5, ACrashIsBlamedOnAFileOnlyWhileItIsRead) {
  const auto crash = [&](bool reading) {
    exit_if_hdf5_crashes("program");
    std::optional<hdf5::ReadLock> lock(std::in_place, path);
    if (!reading) lock.reset();
    std::raise(SIGABRT);
  };
  EXPECT_EXIT(crash(true), testing::ExitedWithCode(2), "program: .*a.h5: .*the file is damaged");
  EXPECT_EXIT(crash(false), testing::KilledBySignal(SIGABRT), "");
}

TEST_F(Hdf5, ACheckpointReplacesOnlyACheckpoint) {
  const Checkpoint checkpoint = load_checkpoint(fixture("released/checkpoint-2.h5"));
  for (const std::string& mine :
       {std::string("notes"), read_file(fixture("sets/shd/shd_test.h5"))}) {
    scratch.write("a.h5", mine);
    EXPECT_THAT(input_error([&] { save_checkpoint(path, checkpoint); }),
                HasSubstr("is not a Ranvier checkpoint"));
    EXPECT_TRUE(read_file(path) == mine);
  }
  scratch.write("a.h5", "");  // As mkstemp leaves it.
  for (int i = 0; i < 2; ++i) save_checkpoint(path, checkpoint);
}

TEST_F(Hdf5, TwoWritersOfOneFileDoNotMix) {
  hdf5::Writer first(path);
  first.write_texts("texts", {"first"});
  write({"second"});
  first.commit();
  EXPECT_EQ(File::open(path).read_text("texts"), "first");
}

}  // namespace
}  // namespace snn::test::hdf5_test
