#include "format/manifest_schema.h"

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "format/json.h"

namespace frazil {
namespace {

constexpr std::string_view kBeforePartition = R"({"type":"record","name":"manifest_entry","fields":[
{"name":"status","type":"int","field-id":0},
{"name":"snapshot_id","type":["null","long"],"default":null,"field-id":1},
{"name":"sequence_number","type":["null","long"],"default":null,"field-id":3},
{"name":"file_sequence_number","type":["null","long"],"default":null,"field-id":4},
{"name":"data_file","field-id":2,"type":{"type":"record","name":"r2","fields":[
{"name":"content","type":"int","field-id":134},
{"name":"file_path","type":"string","field-id":100},
{"name":"file_format","type":"string","field-id":101},
{"name":"partition","field-id":102,"type":{"type":"record","name":"r102","fields":)";

constexpr std::string_view kBeforeMetrics = R"(}},
{"name":"record_count","type":"long","field-id":103},
{"name":"file_size_in_bytes","type":"long","field-id":104},)";

constexpr std::string_view kAfterMetrics = R"(
{"name":"key_metadata","type":["null","bytes"],"default":null,"field-id":131},
{"name":"split_offsets","default":null,"field-id":132,
 "type":["null",{"type":"array","items":"long","element-id":133}]},
{"name":"equality_ids","default":null,"field-id":135,
 "type":["null",{"type":"array","items":"int","element-id":136}]},
{"name":"sort_order_id","type":["null","int"],"default":null,"field-id":140},
{"name":"referenced_data_file","type":["null","string"],"default":null,"field-id":143}]}}]})";

// Avro's maps have only text keys, so Iceberg uses an array of pairs.
std::string metric_map(std::string_view name, FieldId id, FieldId key_id, std::string_view value) {
  return fmt::format(R"(
{{"name":"{0}","default":null,"field-id":{1},"type":["null",
 {{"type":"array","logicalType":"map","items":{{"type":"record","name":"k{2}_v{3}","fields":[
 {{"name":"key","type":"int","field-id":{2}}},{{"name":"value","type":"{4}","field-id":{3}}}]}}}}]}},)",
                     name, id, key_id, key_id + 1, value);
}

// Avro allows only letters, digits and underscores, and no digit first.
std::string avro_name(std::string_view name) {
  std::string escaped = name.empty() || is_digit(name[0]) ? "_" : "";
  for (const char c : name) {
    if (is_letter(c) || is_digit(c) || c == '_') {
      escaped += c;
    } else {
      escaped += fmt::format("_x{:X}", static_cast<uint8_t>(c));
    }
  }
  return escaped;
}

std::string avro_type(const PartitionField& field, const Type& type) {
  // A name may be defined only once in a schema.
  const auto fixed = [&](int size, std::string_view more) {
    return fmt::format(R"({{"type":"fixed","name":"fixed_{}_{}","size":{}{}}})", size, field.id,
                       size, more);
  };
  switch (type.kind) {
    case TypeKind::date:
      return R"({"type":"int","logicalType":"date"})";
    case TypeKind::time:
      return R"({"type":"long","logicalType":"time-micros"})";
    case TypeKind::timestamp:
    case TypeKind::timestamptz:
      return fmt::format(R"({{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":{}}})",
                         type.kind == TypeKind::timestamptz);
    case TypeKind::decimal:
      return fixed(decimal_byte_width(type.precision),
                   fmt::format(R"(,"logicalType":"decimal","precision":{},"scale":{})",
                               type.precision, type.scale));
    case TypeKind::uuid:
      return fixed(16, R"(,"logicalType":"uuid")");
    // Java reads an Avro fixed as if a length came first, and others do not. All agree on bytes.
    case TypeKind::fixed:
    case TypeKind::binary:
      return R"("bytes")";
    default:
      if (!type.is_nested() && type.kind != TypeKind::other) return '"' + to_string(type) + '"';
  }
  if (field.transform.kind == TransformKind::always_null) return R"("int")";
  fail(ErrorKind::unsupported, "cannot write the partition field {}, as its type is not known",
       field.name);
}

std::string partition_fields(const PartitionSpec& spec, const std::vector<Type>& types) {
  JsonWriter out;
  std::set<std::string> taken;
  auto type = types.begin();
  out.array(spec.fields, [&](const PartitionField& field) {
    std::string name = avro_name(field.name);
    while (!taken.insert(name).second) name += '_';
    out.object([&] {
      out.member("name", name);
      out.key("type").raw(fmt::format(R"(["null",{}])", avro_type(field, *type++)));
      out.key("default").raw("null");
      out.member("field-id", field.id);
      if (name != field.name) out.member("iceberg-field-name", field.name);
    });
  });
  return out.finish();
}

}  // namespace

std::string manifest_avro_schema(const PartitionSpec& spec, const std::vector<Type>& types) {
  std::string json(kBeforePartition);
  json += partition_fields(spec, types);
  json += kBeforeMetrics;
  json += metric_map("column_sizes", 108, 117, "long");
  json += metric_map("value_counts", 109, 119, "long");
  json += metric_map("null_value_counts", 110, 121, "long");
  json += metric_map("nan_value_counts", 137, 138, "long");
  json += metric_map("lower_bounds", 125, 126, "bytes");
  json += metric_map("upper_bounds", 128, 129, "bytes");
  json += kAfterMetrics;
  return json;
}

}  // namespace frazil
