#include "ingest/json/convert.h"

#include <gtest/gtest.h>

namespace frazil {
namespace {

// The value as text, "~" after one whose text is rescued too, or "-" if it does not fit.
std::string fit(std::string_view type_name, std::string_view json) {
  const Type type = parse_primitive_type(type_name);
  const auto converted = json.starts_with('"')
                             ? convert_string(type, json.substr(1, json.size() - 2))
                             : convert_number(type, json);
  return converted ? to_string(type, converted->value) + (converted->exact ? "" : "~") : "-";
}

TEST(Convert, NumbersAreNeverRounded) {
  EXPECT_EQ(fit("long", "2.0"), "2");
  EXPECT_EQ(fit("long", "2e3"), "2000");
  EXPECT_EQ(fit("long", "2.5"), "-");
  EXPECT_EQ(fit("long", "-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(fit("long", "9223372036854775808"), "-");
  EXPECT_EQ(fit("int", "2147483648"), "-");
  EXPECT_NE(fit("double", "9007199254740992"), "-");
  EXPECT_EQ(fit("double", "9007199254740993"), "-");
  EXPECT_EQ(fit("double", "0.30000000000000004"), "0.30000000000000004");
  EXPECT_EQ(fit("double", "0.123456789012345678"), "-");
  EXPECT_EQ(fit("double", "9007199254740993.0"), "-");
  EXPECT_EQ(fit("double", "1.2345e-320"), "-");
  EXPECT_NE(fit("double", "5e-324"), "-");
  EXPECT_NE(fit("double", "1.7976931348623157e308"), "-");
  EXPECT_NE(fit("double", "6.02214076e23"), "-");
  EXPECT_EQ(fit("double", "99999999999999.99"), "-");
  EXPECT_NE(fit("double", "1788220800123.456"), "-");
  EXPECT_EQ(fit("double", "1e999"), "-");
  EXPECT_EQ(fit("double", "1e-999"), "-");
  EXPECT_EQ(fit("float", "0.1"), "0.1");
  EXPECT_EQ(fit("float", "16777217"), "-");
  EXPECT_EQ(fit("decimal(4,2)", "14.2"), "14.20");
  EXPECT_EQ(fit("decimal(4,2)", "14.205"), "-");
  EXPECT_EQ(fit("decimal(4,2)", "142"), "-");
}

TEST(Convert, NumbersAndStringsStayApart) {
  EXPECT_EQ(fit("long", R"("1")"), "-");
  EXPECT_EQ(fit("string", "1"), "-");
  EXPECT_EQ(fit("timestamptz", "1788220800"), "-");
}

TEST(Convert, AZoneIsNeitherGuessedNorDropped) {
  EXPECT_EQ(fit("timestamptz", R"("2026-09-01 10:00:00")"), "-");
  EXPECT_EQ(fit("timestamp", R"("2026-09-01T10:00:00Z")"), "-");
  EXPECT_EQ(fit("date", R"("2026-09-01T10:00:00")"), "-");
  EXPECT_EQ(fit("date", R"("1969-12-31")"), "1969-12-31");
  EXPECT_EQ(fit("time", R"("10:00:00.1234567")"), "10:00:00.123456~");
}

TEST(Convert, BytesComeAsBase64) {
  EXPECT_EQ(convert_string({TypeKind::binary}, "AP8=")->value, Value(std::string("\0\xff", 2)));
  EXPECT_EQ(fit("binary", R"("not base64!!")"), "-");
  EXPECT_EQ(fit("fixed[3]", R"("AP8=")"), "-");
  EXPECT_EQ(fit("uuid", R"("F79C3E09-677C-4BBD-A479-3F349CB785E7")"),
            "f79c3e09-677c-4bbd-a479-3f349cb785e7");
  EXPECT_EQ(fit("uuid", R"("f79c3e09-677c-4bbd-a479-3f349cb785eg")"), "-");
}

}  // namespace
}  // namespace frazil
