#pragma once

#include <cstdint>

#include "frazil/sql.h"

namespace frazil::cli {

enum class SqlFormat { table, csv, jsonl, json };

struct SqlOutput {
  SqlFormat format = SqlFormat::table;
  bool raw = false;  // Leaves text in CSV as it is, whatever a spreadsheet would make of it.
};

// Prints rows as they arrive, and returns how many there were.
int64_t print_result(SqlResult& result, const SqlOutput& output);

}  // namespace frazil::cli
