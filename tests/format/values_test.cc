#include <gmock/gmock.h>

#include <cmath>

#include "base/time.h"
#include "format/expression.h"
#include "format/samples.h"
#include "support/errors.h"

namespace frazil::testing {
namespace {

using namespace std::string_literals;
using Op = Expression::Op;

constexpr int64_t kSpecTimestamp = 1510871468000000;  // 2017-11-16T22:31:08

Value transformed(const char* transform, const char* type, const Value& value) {
  return Transform::parse(transform).apply(parse_primitive_type(type), value);
}

Schema nested_schema() {
  return {0,
          {{1, "geo", Type::struct_of({{4, "Country", {}}, {5, "country", {}}})},
           {2, "a.b", {TypeKind::int64}},
           {3, "tags", Type::list_of(6, {})}}};
}

TEST(Types, AreSpelledAsInTheSpecification) {
  for (const char* name : {"long", "decimal(9, 2)", "fixed[16]", "timestamptz", "timestamp_ns"}) {
    EXPECT_EQ(to_string(parse_primitive_type(name)), name);
  }
  EXPECT_EQ(parse_primitive_type("DECIMAL(9,2)"), Type::decimal(9, 2));
  EXPECT_EQ(to_string(Type::map_of(1, {}, 2, Type::list_of(3, {TypeKind::int32}))),
            "map<string, list<int>>");
  for (const char* name : {"", "text", "decimal(39, 0)", "decimal(9)", "fixed[-1]", "fixed[]"}) {
    EXPECT_THAT([&] { parse_primitive_type(name); }, FailsWith(ErrorKind::usage, "is not a type"));
  }
}

TEST(Types, DecimalsTakeTheFewestBytes) {
  UInt128 limit = 1;
  for (int precision = 1; precision <= 38; ++precision) {
    limit *= 10;
    EXPECT_EQ(decimal_byte_width(precision),
              encode_value(Type::decimal(precision, 0), static_cast<Int128>(limit - 1)).size());
  }
}

TEST(Schema, FindsFieldsByNameAndId) {
  const Schema schema = nested_schema();
  EXPECT_EQ(schema.find("geo.country")->id, 5);
  EXPECT_EQ(schema.find("GEO.COUNTRY")->id, 4);
  EXPECT_EQ(schema.find("a.b")->id, 2);
  EXPECT_EQ(schema.find("geo."), nullptr);
  EXPECT_EQ(schema.full_name(6), "tags.element");
  EXPECT_EQ(schema.full_name(7), "");
  EXPECT_TRUE(schema.is_repeated(6));
  EXPECT_FALSE(schema.is_repeated(3));
  EXPECT_EQ(schema.highest_field_id(), 6);
}

TEST(Schema, RefusesClashesAndEmptyStructs) {
  for (const auto& [field, cause] : {std::pair{Field{4, "x"}, "the id 4"},
                                     {Field{7, "geo.country"}, "two columns are named"},
                                     {Field{7, "x", Type::struct_of({})}, "no fields"}}) {
    Schema schema = nested_schema();
    schema.fields.push_back(field);
    EXPECT_THAT([&] { validate(schema); }, FailsWith(ErrorKind::usage, cause));
  }
}

TEST(Values, AreOrderedAsInSql) {
  EXPECT_TRUE(compare(-0.0, 0.0) == 0);
  EXPECT_TRUE(compare(std::nan(""), -std::nan("")) == 0);
  EXPECT_TRUE(compare(std::nan(""), HUGE_VAL) > 0);
  EXPECT_TRUE(compare("\x7f"s, "\x80"s) < 0);
  EXPECT_TRUE(compare(Value(), INT64_MIN) < 0);
}

TEST(Values, HaveTheSpecifiedBinaryForm) {
  EXPECT_EQ(encode_value({TypeKind::int32}, -2L), "\xfe\xff\xff\xff");
  EXPECT_EQ(encode_value(Type::decimal(9, 2), Int128{128}), "\0\x80"s);
  EXPECT_EQ(encode_value(Type::decimal(9, 2), Int128{-128}), "\x80");
  EXPECT_EQ(decode_value({TypeKind::int64}, "\xfe\xff\xff\xff"), Value(-2L));
  EXPECT_EQ(decode_value({TypeKind::float64}, "\0\0\xc0\x3f"s), Value(1.5));
  EXPECT_EQ(decode_value({TypeKind::timestamp}, "\1\0\0\0"s), Value(kMicrosPerDay));
  EXPECT_THAT([] { decode_value({TypeKind::int64}, "abc"); },
              FailsWith(ErrorKind::invalid_data, "3 bytes"));
}

TEST(Values, RoundTrip) {
  check_property(500, [] {
    const Type type = any_primitive_type();
    const Value value = any_value(type);
    require_that(compare(decode_value(type, encode_value(type, value)), value) == 0,
                 to_string(type, value));
  });
}

TEST(Values, AreShownForPeople) {
  EXPECT_EQ(to_string(Type::decimal(9, 2), Int128{-5}), "-0.05");
  EXPECT_EQ(to_string({TypeKind::float32}, double{0.1F}), "0.1");
  EXPECT_EQ(to_string({TypeKind::timestamptz}, -1L), "1969-12-31T23:59:59.999999Z");
  EXPECT_EQ(to_string({TypeKind::uuid}, "0123456789:;<=>\xff"s),
            "30313233-3435-3637-3839-3a3b3c3d3eff");
}

TEST(Transforms, BucketMatchesTheSpecificationsHashes) {
  const std::vector<std::tuple<const char*, Value, int64_t>> vectors{
      {"int", 34L, 2017239379},
      {"long", 34L, 2017239379},
      {"decimal(9,2)", Int128{1420}, -500754589},
      {"date", 17486L, -653330422},
      {"time", 81068000000L, -662762989},
      {"timestamp", kSpecTimestamp, -2047944441},
      {"timestamptz", kSpecTimestamp + 1, -1207196810},
      {"string", "iceberg"s, 1210000089},
      {"uuid", "\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7"s, 1488055340},
      {"fixed[4]", "\0\1\2\3"s, -188683207},
      {"binary", "\0\1\2\3"s, -188683207}};
  for (const auto& [type, value, hash] : vectors) {
    EXPECT_EQ(transformed("bucket[2147483647]", type, value), Value(hash & INT32_MAX)) << type;
  }
}

TEST(Transforms, TruncateRoundsDownAndKeepsCharactersWhole) {
  EXPECT_EQ(transformed("truncate[10]", "int", 1L), Value(0L));
  EXPECT_EQ(transformed("truncate[10]", "long", -1L), Value(-10L));
  EXPECT_EQ(transformed("truncate[10]", "int", int64_t{INT32_MIN}), Value(2147483646L));
  EXPECT_EQ(transformed("truncate[10]", "long", INT64_MIN), Value(INT64_MAX - 1));
  EXPECT_EQ(transformed("truncate[50]", "decimal(9,2)", Int128{1065}), Value(Int128{1050}));
  EXPECT_EQ(transformed("truncate[2]", "string", "é🧊x"s), Value("é🧊"s));
  EXPECT_EQ(transformed("truncate[1]", "binary", "é"s), Value("\xc3"s));
  EXPECT_EQ(transformed("truncate[1]", "string", {}), Value());
}

TEST(Transforms, TimesRoundDownAlsoBefore1970) {
  const Type timestamp{TypeKind::timestamp};
  const std::vector<std::tuple<const char*, int64_t, const char*>> cases{
      {"year", 47, "1969"},
      {"month", 574, "1969-12"},
      {"day", 17486, "1969-12-31"},
      {"hour", 419686, "1969-12-31-23"}};
  for (const auto& [name, in_2017, before_1970] : cases) {
    EXPECT_EQ(transformed(name, "timestamp", kSpecTimestamp), Value(in_2017));
    EXPECT_EQ(transformed(name, "timestamp", -1L), Value(-1L));
    EXPECT_EQ(Transform::parse(name).describe(timestamp, -1L), before_1970);
  }
  EXPECT_EQ(transformed("year", "date", -365L), Value(-1L));
  EXPECT_EQ(transformed("year", "date", -366L), Value(-2L));
}

TEST(Transforms, UnknownOnesAreKeptButNotApplied) {
  for (const char* name : {"zorder", "bucket[0]", "bucket"}) {
    EXPECT_EQ(to_string(Transform::parse(name)), name);
    EXPECT_THAT([&] { transformed(name, "int", 1L); }, FailsWith(ErrorKind::unsupported, name));
  }
}

TEST(Partitions, GetIcebergsUsualNames) {
  const TableMetadata table = make_table("ts timestamp; id long; s string; s_trunc int",
                                         " days(TS), bucket(16, id),truncate(4,s),s");
  EXPECT_EQ(to_string(table.spec(), table.schema()), "day(ts),bucket(16,id),truncate(4,s),s");
  EXPECT_EQ(partition_path(table.spec(), table.schema(), {1L, 3L, Value(), "../a b"s}),
            "ts_day=1970-01-02/id_bucket=3/s_trunc_2=null/s=..%2Fa%20b");
  EXPECT_EQ(table.last_partition_id, 1003);
}

TEST(Partitions, PathPartsFitAFileName) {
  const std::string name(300, 'n');
  const TableMetadata table = make_table(name + " string", name);
  EXPECT_LT(partition_path(table.spec(), table.schema(), {std::string(300, '/')}).size(), 255);
}

TEST(Partitions, MistakesAreNamed) {
  for (const auto& [terms, cause] : {std::pair{"day(nope)", "no column named nope"},
                                     {"day(s)", "type string"},
                                     {"day(ts),hour(ts)", "repeats day(ts)"},
                                     {"s,s", "repeats s"},
                                     {"bucket(0,s)", "'bucket(0,s)'"},
                                     {"bucket(s)", "'bucket(s)'"},
                                     {"day(ts", "'day(ts'"},
                                     {"s,", "''"}}) {
    EXPECT_THAT([&] { make_table("ts timestamp; s string", terms); },
                FailsWith(ErrorKind::usage, cause));
  }
  EXPECT_THAT([] { make_partition_spec(nested_schema(), parse_partition_terms("tags.element")); },
              FailsWith(ErrorKind::usage, "inside a list"));
}

TEST(Expressions, FoldAndPrint) {
  const Expression a = Expression::test(2, Op::less, {5L});
  const Expression b = Expression::test(5, Op::in, {"it's"s, "US"s});
  EXPECT_EQ(Expression::all_of({{}, a}), a);
  EXPECT_EQ(Expression::all_of({a, Expression::never()}), Expression::never());
  EXPECT_EQ(Expression::any_of({a, {}}), Expression());
  EXPECT_EQ(Expression::any_of({}), Expression::never());
  const Expression either = Expression::any_of({b, Expression::test(2, Op::is_null)});
  EXPECT_EQ(to_string(Expression::all_of({Expression::all_of({a, a}), either}), nested_schema()),
            "a.b < 5 and a.b < 5 and (geo.country in ('it''s', 'US') or a.b is null)");
}

}  // namespace
}  // namespace frazil::testing
