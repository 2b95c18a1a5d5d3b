# For rattler-build. It builds the tree that it lies in, which must be the unpacked archive of `scripts/package source`:
#   rattler-build build --recipe packaging/conda --channel conda-forge --output-dir ../channel
# In a checkout, `scripts/package conda` does that, and adds OTF2 and Zydis from Debian.
package:
  name: parscope
  version: 0.2.0

source:
  path: ../..
  # git ignores the prebuilt pages.
  use_gitignore: false
  filter:
    exclude: [build/**]

build:
  number: 0
  skip: not linux
  script: build.sh
  dynamic_linking:
    rpaths: [lib/, lib/parscope/bundled/]
    # All else is loaded into other people's programs or compilers, and must not lead them to this environment.
    binary_relocation: [bin/parscope, lib/parscope/libparscope_server.so]

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.22
    - ninja
  host:
    - cpp-httplib
    - elfutils
    - expat
    - fmt
    - libhwloc
    - libsqlite
    - nlohmann_json
    - papi
    - pcre2
    - xxhash
    - zlib
    - zstd
    - cuda-version 12.9.*
    - cuda-crt-dev_${{ target_platform }}
    - cuda-cudart-dev_${{ target_platform }}
    - cuda-cupti-dev
  run:
    # It is opened by its file's full name.
    - ${{ pin_compatible("papi", lower_bound="x.x.x", upper_bound="x.x.x") }}
  # Only their headers are used. CUPTI is the measured program's, or its toolkit's.
  ignore_run_exports:
    from_package:
      - cpp-httplib
      - cuda-cudart-dev_${{ target_platform }}
      - cuda-cupti-dev

tests:
  - script:
      - parscope doctor
      - parscope -o true.parscope true
      - parscope view --html page.html true.parscope

about:
  summary: Shows where a parallel program's time goes, and why
  license: MIT
  license_file: [LICENSE, third_party/licences/]
