// The parts of the export that can be checked without compiling one.
#include <complex>
#include <numbers>

#include "deploy/c/headers.hpp"
#include "deploy/c/program.hpp"
// All of the runtime, so that it is linted.
#include "deploy/c/runtime/answer.hpp"
#include "deploy/c/runtime/events.hpp"
#include "deploy/c/runtime/front_end.hpp"
#include "deploy/c/runtime/neurons.hpp"
#include "deploy/c/runtime/products.hpp"
#include "deploy/c/runtime/temporal.hpp"
#include "tests/embedded/support.hpp"

namespace snn::test::runtime_test {
namespace {

TEST(Runtime, TheFftGivesThePowersOfTheDefinition) {
  for (const int size : {4, 8, 64, 512}) {
    const auto turn = [&](int k) { return std::polar(1.0, -2 * std::numbers::pi * k / size); };
    const auto x = [](int n) { return Random(3, Purpose::generate).uniform(n) - 0.3F; };
    std::vector<float> turns;
    for (int k = 0; k <= size / 2; ++k)
      turns.insert(turns.end(),
                   {static_cast<float>(turn(k).real()), static_cast<float>(turn(k).imag())});
    std::vector<float> memory(size);
    const embedded::RealFft fft{size, turns.data(), memory.data()};
    fft.transform(x);
    for (int bin = 0; bin <= size / 2; ++bin) {
      std::complex<double> sum;
      for (int n = 0; n < size; ++n) sum += double{x(n)} * turn(bin * n);
      EXPECT_NEAR(fft.power(bin), std::norm(sum), 1e-4 * (1 + std::norm(sum)))
          << size << ", " << bin;
    }
  }
}

TEST(Runtime, AHeaderLosesWhatOnlyTheHostCompiles) {
  EXPECT_EQ(c::device_part(R"(namespace snn {
/// Goes, with its brace }.
inline constexpr NeuronField field{"a}", 1};  // And this.
template <class T = std::int32_t>
struct Model : Base<T> {
  static NeuronKeys keys() { return {}; }
  static int helper() { return '}'; }
  std::int32_t x{1'000}, y{};  // Stays.
 private:
  SNN_INLINE int step() const { return x; }
};
}  // namespace snn
)"),
            R"(namespace snn {
template <class T = std::int32_t>
struct Model : Base<T> {
  std::int32_t x{1'000}, y{};  // Stays.
 private:
  SNN_INLINE int step() const { return x; }
};
}  // namespace snn
)");
}

TEST(Runtime, TextCannotLeaveItsLiteral) {
  EXPECT_EQ(c::literal("a\"\\\n1*/?"), R"("a\042\134\0121\052\057\077")");
}

}  // namespace
}  // namespace snn::test::runtime_test
