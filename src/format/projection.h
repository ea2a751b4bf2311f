#pragma once

#include "format/expression.h"
#include "format/transform.h"

namespace frazil {

// Turns a test of a column into a filter on a partition value made from it, which passes every
// partition that may hold a matching row. The result's tests have the field `target`.
Expression project(const Expression& test, const Type& source, const Transform& transform,
                   FieldId target);

}  // namespace frazil
