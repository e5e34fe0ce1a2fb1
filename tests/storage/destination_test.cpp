// The default target of an export, and which files an export or a save replaces.
#include <gmock/gmock.h>

#include "deploy/exchange/document.hpp"
#include "snn/exchange.hpp"
#include "tests/support/files.hpp"

namespace snn::test::destination_test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Destination : public testing::Test {
 protected:
  [[nodiscard]] fs::path at(const std::string& name) const { return scratch.path() / name; }
  Target target_of(const std::string& name) {
    return export_verified(model, at(name), {.inexact = true}, Device("cpu")).target;
  }

  Model model{{{.shape = {2}, .steps = 20}, {"loihi"}, {{.name = "out", .size = 2}}},
              {{"out/weight", {{2, 2}, {40, 0, 0, 40}}}}};
  ScratchDir scratch;
};

TEST_F(Destination, TheTargetFollowsTheSuffixThenTheConfigThenTheNeurons) {
  EXPECT_EQ(target_of("a.net"), Target::slayer);
  EXPECT_EQ(target_of("a.NIR"), Target::nir);
  model.target = Target::netx;
  save_model(at("model.h5"), model);
  model = load_model(at("model.h5"));
  EXPECT_EQ(target_of("a.net"), Target::netx);
  model.target = Target::nir;
  EXPECT_EQ(target_of("a.net"), Target::slayer);
  EXPECT_THAT(input_error([&] { export_model(model, at("b.nir"), {Target::netx}); }),
              HasSubstr("suffix"));
  EXPECT_THAT(input_error([&] { export_model(model, at("b.net"), {.nir_dt = 1e-4}); }),
              HasSubstr("write a .nir file"));
}

TEST_F(Destination, AFileOfAnotherKindIsKeptUnlessAsked) {
  save_model(at("checkpoint"), model);
  export_model(model, at("graph"), {Target::nir});
  scratch.write("notes", "mine");
  exchange::Document foreign;
  foreign.add_text("layer/0/type", "dense");
  foreign.save(at("foreign"));
  for (const std::string name : {"checkpoint", "graph", "notes", "foreign"}) {
    const std::string before = read_file(at(name));
    EXPECT_THAT(input_error([&] { export_model(model, at(name)); }), HasSubstr("exists already"));
    EXPECT_THAT(input_error([&] { target_of(name); }), HasSubstr("exists already"));
    if (name != "checkpoint") {
      EXPECT_THAT(input_error([&] { save_model(at(name), model); }), HasSubstr("not replaced"));
    }
    EXPECT_EQ(read_file(at(name)), before);
  }
  export_model(model, at("notes"), {.overwrite = Overwrite::any});
  EXPECT_EQ(model_format(at("notes")), ModelFormat::net);
  save_model(at("graph"), model, true);
  EXPECT_EQ(load_model(at("graph")).parameters, model.parameters);
}

TEST_F(Destination, AnEmptyFileOrAnEarlierOneOfTheKindIsReplaced) {
  scratch.write("a.net", "");
  scratch.write("a.h5", "");
  for (int round = 0; round < 2; ++round) {
    export_model(model, at("a.net"));
    save_model(at("a.h5"), model);
  }
  EXPECT_THAT(
      input_error([&] { export_model(model, at("a.net"), {.overwrite = Overwrite::none}); }),
      HasSubstr("--overwrite"));
}

}  // namespace
}  // namespace snn::test::destination_test
