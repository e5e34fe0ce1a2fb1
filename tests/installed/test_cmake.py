"""The installed C++ library and commands. test_docs.py builds a project with find_package."""

import os
import shutil

import pytest

# The headers behind snn/neuron.hpp take neither a path nor a name from a program.
OWN_NEURON = """
    #include <iostream>
    #include <snn/network.hpp>
    #include <snn/neuron.hpp>
    #if __has_include("core/tensor.hpp")
    #error a private header is on the include path
    #endif
    using namespace snn;
    template <class R> R max(R a, R b) { return a > b ? a : b; }
    struct Tensor {
      static constexpr const char* name = "mine";
      static constexpr NeuronKey keys[] = {{"level"}};
      static constexpr int states = 1;
      template <class R> static R step(const R* key, R*, R input, float) {
        return spike(max(input, R(1)) - key[0], 1);
      }
    };
    int main() {
      register_neuron<Tensor>();
      Network network({{.shape = {3}, .steps = 5}, {"mine"}, {{.size = 2}}}, Device("cpu"));
      network.forward(std::vector<Sample>(1));
      float spikes = 0;
      for (const float value : network.output().values) spikes += value;
      std::cout << spikes;
    }
"""


def test_each_public_header_needs_only_the_installed_ones(prefix, run):
    headers = [path for path in (prefix / "include/snn").glob("*.hpp") if path.stem != "eigen"]
    listed = run("c++", "-std=c++20", "-M", "-I", prefix / "include", *headers)
    assert not any(name in listed for name in ("fmt/", "yaml-cpp", "H5", "cuda", "nlohmann"))


def test_an_own_neuron_needs_only_the_installed_headers(prefix, run, tmp_path):
    (library,) = prefix.glob("lib*/libranvier.so")
    (tmp_path / "main.cpp").write_text(OWN_NEURON)
    flags = ["-std=c++20", "-I", prefix / "include", f"-Wl,-rpath,{library.parent}"]
    run("c++", *flags, "main.cpp", library, cwd=tmp_path)
    assert run(tmp_path / "a.out") == "10"


def test_a_project_adds_the_source_as_a_subdirectory(root, run, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(Mine CXX)
        add_subdirectory("{root}" ranvier)
        add_executable(mine main.cpp)
        target_link_libraries(mine PRIVATE Ranvier::ranvier)
        if(TARGET engine_tests OR TARGET streaming)
          message(FATAL_ERROR "Ranvier's tests or examples have come along")
        endif()
    """)
    (tmp_path / "main.cpp").write_text(OWN_NEURON)
    quick = ["-DSNN_CUDA=OFF", "-DSNN_MPI=OFF", "-DSNN_NATIVE=ON", "-DCMAKE_BUILD_TYPE=None"]
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", *quick)
    run("cmake", "--build", tmp_path / "build", "--target", "mine", "--parallel", os.cpu_count())
    assert run(tmp_path / "build/mine") == "10"


@pytest.mark.parametrize(
    ("version", "cure"),
    [(None, "no NVIDIA driver found"), (11040, "for CUDA up to 11.4) is too old for this build")],
)
def test_a_missing_or_old_driver_gets_its_cure(prefix, run, tmp_path, version, cure):
    if not list(prefix.glob("lib*/libsnn_cuda.so")):
        pytest.skip("this build has no CUDA")
    # A stand-in for the driver's library, which either is none or only knows its version.
    source = f"int cuDriverGetVersion(int* v) {{ *v = {version}; return 0; }}" if version else ""
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1", input=source)
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    report = run(prefix / "bin/snn-train", "--version", env=environment)
    assert "Back end: cpu" in report and "PTX for compute_75" in report
    assert cure in report and "; install " in report


def test_the_packages(root, run, tmp_path):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("a .deb needs dpkg-dev")
    build = root / os.environ.get("SNN_BUILD_DIR", "build")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (deb,) = tmp_path.glob("*.deb")
    assert "libhdf5" in run("dpkg-deb", "--field", deb, "Depends")
    assert "libhdf5" not in run("dpkg-deb", "--contents", deb)
    (archive,) = tmp_path.glob("*.tar.gz")
    run("tar", "xf", archive, cwd=tmp_path)
    top = tmp_path / archive.name.removesuffix(".tar.gz")
    found = [
        line.split() for line in run("ldd", top / "bin/snn-train").splitlines() if "=>" in line
    ]
    outside = {name.split(".")[0] for name, _, path, *_ in found if not path.startswith(str(top))}
    assert outside <= {
        "libc",
        "libm",
        "libdl",
        "libresolv",
        "libgcc_s",
        "libstdc++",
        "libpthread",
        "librt",
    }
    demo = top / "share/ranvier/configs/demo.yaml"
    run(top / "bin/snn-train", demo, "--epochs", 1, cwd=tmp_path, env={})
    assert (tmp_path / "runs/demo/best.h5").exists()
