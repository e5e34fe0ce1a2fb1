// The lists of neuron models. The catalog and both back ends are generated from them.
#pragma once

#include <cstring>

#include "neurons/adaptive.hpp"
#include "neurons/lava/cuba.hpp"
#include "neurons/lava/resonator.hpp"
#include "neurons/lava/sigma_delta.hpp"
#include "neurons/lif.hpp"
#include "neurons/loihi.hpp"
#include "neurons/loihi_cell.hpp"
#include "neurons/nir.hpp"
#include "neurons/psn.hpp"
#include "neurons/readout.hpp"
#include "neurons/speck.hpp"
#include "neurons/spikingjelly.hpp"
#include "neurons/srm.hpp"
#include "neurons/xylo.hpp"

namespace snn {

template <class... Models>
struct ModelList {
  /// Calls `visit(Model{}, index)` for every model.
  template <class Visit>
  static void for_each(Visit visit) {
    int index = 0;
    (visit(Models{}, index++), ...);
  }

  /// Calls `visit(Form{}, constants)` with the form in which the model at `index` is compiled: its
  /// Kernel, its Simple form where that applies, or else itself.
  template <class Visit>
  static void dispatch(int index, const void* constants, Visit visit) {
    for_each([&]<class Model>(Model model, int position) {
      if (position != index) return;
      typename Model::Constants typed{};
      std::memcpy(&typed, constants, sizeof(typed));
      if constexpr (requires { typename Model::Kernel; }) {
        visit(typename Model::Kernel{}, typed);
      } else if constexpr (requires { typename Model::Simple; }) {
        Model::Simple::applies(typed) ? visit(typename Model::Simple{}, typed)
                                      : visit(model, typed);
      } else {
        visit(model, typed);
      }
    });
  }
};

using ResponseModels = ModelList<Srm, Loihi>;

using CellModels =
    ModelList<If, Lif, CubaLif, AdaptiveLif, Readout, NoNeuron, lava::Cuba, lava::Alif, lava::Rf,
              lava::RfIzhikevich, lava::Adrf, lava::AdrfIzhikevich, lava::SigmaDelta, lava::Affine,
              lava::Sigma, LoihiCell, Nir, SjIf, SjLif, Plif, Psn, SlidingPsn, SeAdlif, Radlif, Brf,
              Xylo, Speck>;

}  // namespace snn
