"""The compiled parts of the package. Its metadata is in pyproject.toml."""

import subprocess
import sys
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Multiply-adds are fused only where the source says so: every lane and instruction set must round alike.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
KERNELS = Extension(
    "owleye.kernels._native",
    sources=sorted(glob("owleye/kernels/csrc/*.c")),
    depends=sorted(glob("owleye/kernels/csrc/*.h")),
    libraries=["m"],
    extra_compile_args=[*FLAGS, "-fvisibility=hidden", "-pthread"],
    extra_link_args=["-pthread"],
    py_limited_api=True,
)
# A plain library, which owleye/arrays/compiled.py loads.
LOOPS = Extension(
    "owleye.arrays._loops",
    sources=sorted(glob("owleye/arrays/csrc/*.c") + glob("owleye/statistics/csrc/*.c")),
    depends=sorted(glob("owleye/arrays/csrc/*.h") + glob("owleye/statistics/csrc/*.h")),
    libraries=["m"],
    extra_compile_args=[*FLAGS, "-fno-trapping-math", "-fopenmp-simd"],
    py_limited_api=True,
)


class BuildExtensions(build_ext):
    """Uses OpenMP where that means PyTorch's own thread pool, which is with GCC on Linux."""

    def build_extension(self, extension: Extension) -> None:
        if extension.name == KERNELS.name and sys.platform == "linux":
            version = subprocess.check_output([self.compiler.compiler_so[0], "--version"], text=True)
            if "clang" not in version:
                extension.extra_compile_args.append("-fopenmp")
                extension.extra_link_args.append("-fopenmp")
        super().build_extension(extension)


setup(
    ext_modules=[KERNELS, LOOPS],
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
