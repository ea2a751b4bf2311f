#include "engine/name_mapping.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace frazil::engine {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 500;

[[noreturn]] void fail_invalid(std::string_view cause) {
  fail(ErrorKind::invalid_data, "the table property {} is not a valid name mapping: {}",
       kNameMappingProperty, cause);
}

void read_fields(const Json& fields, NameMapping& parent, int depth) {
  if (depth > kMaxDepth) fail_invalid("it is nested too deeply");
  for (const Json& field : fields.get_ref<const Json::array_t&>()) {
    for (const Json& name : field.at("names")) {
      parent.positions.emplace(name.get<std::string>(), parent.fields.size());
    }
    NameMapping& mapped = parent.fields.emplace_back();
    if (const auto id = field.find("field-id"); id != field.end() && !id->is_null()) {
      mapped.id = id->get<FieldId>();
    }
    if (const auto inner = field.find("fields"); inner != field.end() && !inner->is_null()) {
      read_fields(*inner, mapped, depth + 1);
    }
  }
}

}  // namespace

const NameMapping* NameMapping::find(std::string_view name) const {
  const auto position = positions.find(name);
  return position != positions.end() ? &fields[position->second] : nullptr;
}

std::optional<NameMapping> read_name_mapping(const Properties& properties) {
  const auto text = properties.find(kNameMappingProperty);
  if (text == properties.end()) return std::nullopt;
  try {
    NameMapping root;
    read_fields(Json::parse(text->second), root, 0);
    return root;
  } catch (const Json::exception& error) {
    fail_invalid(error.what());
  }
}

}  // namespace frazil::engine
