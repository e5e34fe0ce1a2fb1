#include "viz/page.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace snn::viz::page_test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Page, DataCannotLeaveItsScript) {
  const nlohmann::json data{{"</script>", "<!--<SCRIPT>\\<"}};
  EXPECT_THAT(script_json(data), Not(HasSubstr("<")));
  EXPECT_EQ(nlohmann::json::parse(script_json(data)), data);
}

TEST(Page, DataIsAlwaysJson) { EXPECT_EQ(script_json({"caf\xe9!", NAN}), "[\"caf\uFFFD!\",null]"); }

TEST(Page, TheTitleStaysText) {
  const std::string page = render_page({"kind", "</title>&\xe9", "", "", ""}, {});
  EXPECT_THAT(page, testing::StartsWith(page_signature("kind")));
  EXPECT_THAT(page, HasSubstr("<title>&#60;/title&#62;&#38;\u00e9</title>"));
}

}  // namespace
}  // namespace snn::viz::page_test
