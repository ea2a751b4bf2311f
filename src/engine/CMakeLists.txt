find_library(DUCKDB_LIBRARY duckdb REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)

frazil_layer(engine USES table LINKS ${DUCKDB_LIBRARY} ${LZ4_LIBRARY})
# DuckDB's Parquet reader brings its own Thrift, which must be found before the environment's.
target_include_directories(frazil_engine SYSTEM BEFORE PRIVATE
  "${FRAZIL_DEPS}/duckdb/include" "${FRAZIL_DEPS}/duckdb/parquet")
