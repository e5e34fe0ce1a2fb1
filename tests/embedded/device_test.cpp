// Real networks on real data, built by their own CMakeLists.txt and run on an emulated Cortex-M4.
#include <fstream>
#include <sstream>

#include "snn/fit.hpp"
#include "tests/embedded/support.hpp"

namespace snn::test::device_test {
namespace {

namespace fs = std::filesystem;

class CortexM4 : public ExportTest {
 protected:
  void SetUp() override {
    if (shell("command -v arm-none-eabi-g++ && command -v qemu-system-arm").status != 0)
      GTEST_SKIP() << "gcc-arm-none-eabi or qemu-system-arm is not installed";
  }

  /// Builds net/ in m4/, and checks the estimate of its memory against the network's part of that.
  void build_for_device(const Model& model, const std::string& sizes = "") const {
    ASSERT_THAT(
        shell("cmake -S net -B m4 -G Ninja --toolchain $PWD/net/cortex-m4/toolchain.cmake " +
              sizes + " >&2 && cmake --build m4 >&2"),
        exits(0));
    // Only the C library's mathematics and the compiler's helpers are linked in.
    std::istringstream size(
        shell(
            "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -nostdlib -o alone -Wl,-e,snn_step "
            "-Wl,--whole-archive m4/libsnn.a -Wl,--no-whole-archive -lm -lc_nano -lgcc && "
            "arm-none-eabi-size alone | tail -1")
            .out);
    std::int64_t text = 0;
    std::int64_t data = 0;
    std::int64_t zeroed = 0;
    ASSERT_TRUE(size >> text >> data >> zeroed);
    const SourceMemory estimate = source_memory(model);
    EXPECT_LE(text + data, estimate.flash_bytes());
    EXPECT_GE(text + data, estimate.flash_bytes() - 6000);
    EXPECT_NEAR(data + zeroed, estimate.static_bytes, 200);
  }

  /// For each file that a pattern names, in order, on two cores.
  [[nodiscard]] std::vector<Json> play_all(const std::string& program,
                                           const std::string& files) const {
    const Outcome outcome = shell(
        fmt::format("ls {1} | xargs -P 2 -I FILE sh -c '{0} < FILE > FILE.json 2> FILE.log' && "
                    "for file in {1}; do cat $file.json; done",
                    program, files));
    EXPECT_THAT(outcome, exits(0));
    return outcome.json();
  }

  static constexpr const char* emulated = "sh net/cortex-m4/run.sh m4/example";
};

TEST_F(CortexM4, SlayersNetworkGivesTheSimulatorsCounts) {
  SNN_REQUIRE_DATA("slayer/trained");
  SNN_REQUIRE_DATA("nmnist-small");
  const fs::path net = data_dir() / "slayer/trained/nmnist_loihi.net";
  Arguments arguments{net, "--json", "--device=cpu"};
  for (int sample = 60001; sample <= 60100; ++sample) {
    arguments.push_back(data_dir() / fmt::format("nmnist-small/{}.bs2", sample));
    std::string lines;
    for (const Event& e : read_events(arguments.back()))
      lines += fmt::format("{},{},{},{}\n", e.t_us, e.x, e.y, e.p);
    scratch.write(fmt::format("{}.csv", sample), lines);
  }
  const std::vector<Json> simulated = run("snn-sim", arguments).json();
  const Model model = load_model(net);
  export_model(model, at("net"), {.target = Target::c});
  ASSERT_THAT(shell("cmake -S net -B host -G Ninja >&2 && cmake --build host >&2"), exits(0));
  build_for_device(model);

  for (const char* program : {"host/example", emulated}) {
    const std::vector<Json> played = play_all(program, "*.csv");
    ASSERT_EQ(played.size(), 100);
    for (std::size_t i = 0; i < played.size(); ++i) {
      for (const char* key : {"counts", "prediction", "events"})
        EXPECT_EQ(played[i][key], simulated.at(i)[key]) << program << ", sample " << i;
    }
  }
}

TEST_F(CortexM4, NamesSpokenDigitsIn128KbOfFlashAnd32KbOfRam) {
  SNN_REQUIRE_DATA("fsdd");
  const fs::path archive = data_dir() / "fsdd/fsdd.tar.xz";
  ASSERT_THAT(run("/bin/sh", {"-c", "tar xf \"$0\" recordings", archive}), exits(0));
  ASSERT_THAT(run("snn-train", {source_dir() / "configs/spoken_digits_small.yaml", "--data",
                                "recordings", "--out", "run", "--device=cpu"}),
              exits(0));
  const Model model = load_model(at("run/best.h5"));
  export_model(model, at("net"));
  build_for_device(model, "-DFLASH_KB=128 -DRAM_KB=32");

  const std::vector<Json> played = play_all(emulated, "recordings/*_[0-4].wav");
  ASSERT_EQ(played.size(), 300);
  int right = 0;
  for (int i = 0; i < 300; ++i) right += played[i].at("prediction") == i / 30 ? 1 : 0;
  EXPECT_GE(right, 291);
}

}  // namespace
}  // namespace snn::test::device_test
