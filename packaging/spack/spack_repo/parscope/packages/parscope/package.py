# For Spack 1.0 and later. In the unpacked archive of `scripts/package source`:
#   spack repo add packaging/spack/spack_repo/parscope
#   spack dev-build parscope@0.2.0
# Or, in the folder that holds the archive: spack install --no-checksum parscope
# The archive has protozero, which Spack lacks, and the prebuilt pages, which would need a network.
#
# mypy: ignore-errors
import os

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Parscope(CMakePackage):
    """Shows where a parallel program's time goes, and why. It measures the MPI calls, functions,
    files, memory and threads of unchanged programs, and is itself built without any MPI."""

    url = f"file://{os.getcwd()}/parscope-0.2.0.tar.gz"
    manual_download = True

    license("MIT")

    version("0.2.0")

    variant("cuda", default=False, description="Measure NVIDIA's GPUs")
    variant("otf2", default=True, description="Read and write OTF2 traces")
    variant("papi", default=True, description="Count all of PAPI's events")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("cpp-httplib@0.11:", type="build")
    depends_on("nlohmann-json", type="build")

    depends_on("elfutils")
    depends_on("expat")
    depends_on("fmt@9:")
    depends_on("hwloc@2:")
    depends_on("pcre2")
    depends_on("sqlite")
    depends_on("xxhash@0.8:")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("zydis@4:", when="target=x86_64:")
    depends_on("zycore-c", when="target=x86_64:")

    depends_on("cuda@11.8:", when="+cuda")
    depends_on("otf2@3:", when="+otf2")
    depends_on("papi", when="+papi")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:")
    conflicts("%gcc@:11", msg="parscope needs GCC 12 or another C++20 compiler")

    def cmake_args(self) -> list:
        spec = self.spec
        # This follows Spack's own -march, and so wins. The preloaded library must leave a
        # program's wide registers alone, and run on every node.
        baseline = "-march=x86-64" if spec.satisfies("target=x86_64:") else "-march=armv8-a"
        args = [
            self.define("CMAKE_C_FLAGS", baseline),
            self.define("CMAKE_CXX_FLAGS", baseline),
            self.define("CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit", spec.satisfies("~cuda")),
            self.define("CMAKE_DISABLE_FIND_PACKAGE_otf2", spec.satisfies("~otf2")),
            self.define("CMAKE_DISABLE_FIND_PACKAGE_papi", spec.satisfies("~papi")),
            # A plug-in would fit only this compiler. `parscope flags` builds one for the user's.
            self.define("CMAKE_DISABLE_FIND_PACKAGE_gcc_plugin", True),
        ]
        if spec.satisfies("+cuda"):
            args.append(self.define("CUDAToolkit_ROOT", spec["cuda"].prefix))
        # Spack's is one header, and a library of the system's must not be taken for it.
        if not spec["cpp-httplib"].external:
            args.append(self.define("CMAKE_DISABLE_FIND_PACKAGE_PkgConfig", True))
            args.append(self.define("httplib_LIBRARY", False))
        return args

    def test_doctor(self) -> None:
        """Measure a small program."""
        Executable(self.prefix.bin.parscope)("doctor")
