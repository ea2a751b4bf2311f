#pragma once

#include <duckdb/common/types/value.hpp>

#include "format/expression.h"

namespace frazil::engine {

// A filter that holds wherever `field op constant` does, once SQL has cast the field to the
// constant's type. `op` is one of the six comparisons. A cast that loses the field's order gives
// `always`. Unless `in_utc`, casts to and from instants depend on an unknown time zone.
Expression compare_field(const Field& field, Expression::Op op, const duckdb::Value& constant,
                         bool in_utc);

}  // namespace frazil::engine
