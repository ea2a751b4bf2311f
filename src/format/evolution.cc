#include "format/evolution.h"

#include <unordered_map>

#include "base/error.h"

namespace frazil {
namespace {

void check_version(const Schema& schema, const std::vector<Field>& fields, FieldId last_column_id) {
  for (const Field& field : fields) {
    if (field.id > last_column_id &&
        (field.type.kind == TypeKind::other || field.initial_default_json)) {
      fail(ErrorKind::usage, "column {} has {}, which needs format version 3",
           schema.full_name(field.id),
           field.initial_default_json ? "a default" : "the type " + to_string(field.type));
    }
    check_version(schema, field.type.fields, last_column_id);
  }
}

struct Evolution {
  const Schema& schema;
  FieldId last_column_id;

  [[noreturn]] void refuse(const Field& field, std::string_view cause) const {
    fail(ErrorKind::usage, "cannot change the schema: column {} {}", schema.full_name(field.id),
         cause);
  }

  void check_added(const Field& field) const {
    if (field.id <= last_column_id) {
      refuse(field, fmt::format("takes the id {}, which another column has had", field.id));
    }
    for (const Field& child : field.type.fields) check_added(child);
  }

  void check_kept(const Field& before, const Field& after) const {
    if (after.required && !before.required) {
      refuse(after, "would become required, but existing rows may hold nulls");
    }
    if (before.type.is_nested() ? before.type.kind != after.type.kind
                                : !can_promote(before.type, after.type)) {
      refuse(after, fmt::format("would go from {} to {}, which existing files cannot be read as",
                                to_string(before.type), to_string(after.type)));
    }
    if (after.type.kind == TypeKind::list || after.type.kind == TypeKind::map) {
      for (size_t i = 0; i < after.type.fields.size(); ++i) {
        if (after.type.fields[i].id != before.type.fields[i].id) {
          refuse(after.type.fields[i], "would change its id");
        }
      }
    }
    check_fields(before.type.fields, after.type.fields);
  }

  void check_fields(const std::vector<Field>& before, const std::vector<Field>& after) const {
    std::unordered_map<FieldId, const Field*> known;
    for (const Field& field : before) known.emplace(field.id, &field);
    for (const Field& field : after) {
      if (const auto found = known.find(field.id); found != known.end()) {
        check_kept(*found->second, field);
      } else if (field.required) {
        refuse(field, "is new and required, but existing rows lack it: make it optional");
      } else {
        check_added(field);
      }
    }
  }
};

void check_source(const TableMetadata& table, FieldId id, std::string_view use) {
  if (table.schema().find(id) != nullptr) return;
  const Field* dropped = table.find_field(id);
  fail(ErrorKind::usage, "cannot drop column {}: the table is {} by it",
       dropped ? dropped->name : std::to_string(id), use);
}

}  // namespace

void validate_for_writing(const Schema& schema, FieldId last_column_id) {
  validate(schema);
  check_version(schema, schema.fields, last_column_id);
}

void check_evolution(const Schema& from, const Schema& to, FieldId last_column_id) {
  Evolution{to, last_column_id}.check_fields(from.fields, to.fields);
}

void check_partition_names(const PartitionSpec& spec, const Schema& schema, FieldId above_id) {
  for (const PartitionField& field : spec.fields) {
    const Field* column = schema.find(field.name);
    if (column != nullptr && column->id > above_id && column->id != field.source_id &&
        schema.full_name(column->id) == field.name) {
      fail(ErrorKind::usage,
           "column {} has the name of a partition field, so other engines could not load the "
           "table: rename one of them",
           field.name);
    }
  }
}

void check_layout_sources(const TableMetadata& table) {
  for (const PartitionField& field : table.spec().fields) {
    if (field.transform.kind == TransformKind::always_null) continue;
    check_source(table, field.source_id, "partitioned");
  }
  for (const SortOrder& order : table.sort_orders) {
    if (order.id != table.default_sort_order_id) continue;
    for (const SortField& field : order.fields) check_source(table, field.source_id, "sorted");
  }
}

}  // namespace frazil
