#pragma once

#include "cli/sql_output.h"

namespace frazil::cli {

// Reads statements from the terminal and runs them, until `quit` or the end of input.
void run_sql_shell(SqlSession& session, const SqlOutput& output);

}  // namespace frazil::cli
