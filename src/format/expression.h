#pragma once

#include <string>
#include <vector>

#include "format/schema.h"
#include "format/value.h"

namespace frazil {

// A row filter with SQL's meaning: a comparison with null matches nothing, and values are ordered
// by `compare`. There is no NOT, so that a part can always be relaxed to `always` in safety.
struct Expression {
  enum class Op {
    always,
    never,
    all_of,
    any_of,
    is_null,
    not_null,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    in,
    not_in,
    starts_with,
  };

  Op op = Op::always;
  FieldId field = 0;
  std::vector<Value> literals;  // Never null, and in the form of the field's type.
  std::vector<Expression> children;

  static Expression never() { return {Op::never}; }
  static Expression test(FieldId field, Op op, std::vector<Value> literals = {});
  // These flatten, and fold `always` and `never`.
  static Expression all_of(std::vector<Expression> parts);
  static Expression any_of(std::vector<Expression> parts);

  bool operator==(const Expression& other) const = default;
};

std::string to_string(const Expression& filter, const Schema& schema);

}  // namespace frazil
