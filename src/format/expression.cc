#include "format/expression.h"

#include <fmt/ranges.h>

#include <array>

namespace frazil {
namespace {

using Op = Expression::Op;

// In the order of Op.
constexpr std::array<std::string_view, 15> kSpellings{
    "true", "false", " and ", " or ", "is null", "is not null", "=",          "!=",
    "<",    "<=",    ">",     ">=",   "in",      "not in",      "starts with"};

Expression combine(Op op, std::vector<Expression> parts) {
  const Op neutral = op == Op::all_of ? Op::always : Op::never;
  const Op decisive = op == Op::all_of ? Op::never : Op::always;
  Expression whole{op};
  for (Expression& part : parts) {
    if (part.op == decisive) return {decisive};
    if (part.op == op) {
      for (Expression& child : part.children) whole.children.push_back(std::move(child));
    } else if (part.op != neutral) {
      whole.children.push_back(std::move(part));
    }
  }
  if (whole.children.empty()) return {neutral};
  if (whole.children.size() == 1) return std::move(whole.children[0]);
  return whole;
}

std::string spell_literal(const Type& type, const Value& value) {
  std::string text = to_string(type, value);
  if (type.kind <= TypeKind::decimal) return text;  // Booleans and numbers.
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

}  // namespace

Expression Expression::test(FieldId field, Op op, std::vector<Value> literals) {
  return {op, field, std::move(literals)};
}

Expression Expression::all_of(std::vector<Expression> parts) {
  return combine(Op::all_of, std::move(parts));
}

Expression Expression::any_of(std::vector<Expression> parts) {
  return combine(Op::any_of, std::move(parts));
}

std::string to_string(const Expression& filter, const Schema& schema) {
  const std::string_view spelling = kSpellings[static_cast<size_t>(filter.op)];
  if (filter.op == Op::always || filter.op == Op::never) return std::string(spelling);

  std::vector<std::string> parts;
  if (filter.op == Op::all_of || filter.op == Op::any_of) {
    for (const Expression& child : filter.children) {
      const std::string text = to_string(child, schema);
      parts.push_back(child.children.empty() ? text : "(" + text + ")");
    }
    return fmt::to_string(fmt::join(parts, spelling));
  }

  const Field* field = schema.find(filter.field);
  const std::string name =
      field ? schema.full_name(filter.field) : fmt::format("field {}", filter.field);
  parts.reserve(filter.literals.size());
  for (const Value& literal : filter.literals) {
    parts.push_back(spell_literal(field ? field->type : Type{}, literal));
  }
  if (filter.op == Op::in || filter.op == Op::not_in) {
    return fmt::format("{} {} ({})", name, spelling, fmt::join(parts, ", "));
  }
  return fmt::format("{} {}{}", name, spelling, parts.empty() ? "" : " " + parts[0]);
}

}  // namespace frazil
