# Builds with the environment that `make` creates, whether or not it is activated.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
set(FRAZIL_DEPS "${root}/.deps")
set(FRAZIL_ENV "${FRAZIL_DEPS}/env")

file(GLOB compiler "${FRAZIL_ENV}/bin/*-conda-linux-gnu-g++")
set(CMAKE_CXX_COMPILER "${compiler}")
set(CMAKE_CXX_COMPILER_LAUNCHER "${FRAZIL_ENV}/bin/ccache" "base_dir=${root}" hash_dir=false)
set(CMAKE_MAKE_PROGRAM "${FRAZIL_ENV}/bin/ninja" CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH "${FRAZIL_ENV}")
set(CMAKE_IGNORE_PREFIX_PATH /usr /usr/local /)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-B${FRAZIL_ENV}/bin -fuse-ld=mold -Wl,--as-needed")
set(CMAKE_BUILD_RPATH "${FRAZIL_ENV}/lib")
