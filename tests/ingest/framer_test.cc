#include "ingest/json/framer.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <string>
#include <vector>

namespace frazil {
namespace {

using ::testing::ElementsAre;

// Feeds the text `step` bytes at a time. What is left at the end comes last, after "waits: ".
std::vector<std::string> records_of(std::string_view text, size_t step = 1000) {
  Framer framer;
  std::vector<std::string> records;
  std::string pending;
  do {
    pending += text.substr(0, step);
    text.remove_prefix(std::min(step, text.size()));
    std::vector<Framer::Span> spans;
    const size_t used = framer.frame(pending, text.empty(), spans);
    for (const auto [begin, end] : spans) records.push_back(pending.substr(begin, end - begin));
    pending.erase(0, used);
  } while (!text.empty());
  if (!pending.empty()) records.push_back("waits: " + pending);
  return records;
}

TEST(Framer, FindsRecordsInEveryLayout) {
  for (const char* text : {
           "{\"a\":1}\n{\"b\":\"}\"}\n",
           "\xef\xbb\xbf{\"a\":1}\r\n\r\n  {\"b\":\"}\"}",
           "{\"a\":1}{\"b\":\"}\"}",
           "{\"a\":1},\n{\"b\":\"}\"},\n",
           "\x1e{\"a\":1}\n\x1e{\"b\":\"}\"}\n",
           "[{\"a\":1},{\"b\":\"}\"}]",
           "[\n  {\"a\":1},\n  {\"b\":\"}\"}\n]\n",
           "[{\"a\":1}]\n[]\n[{\"b\":\"}\"}]\n",
       }) {
    EXPECT_THAT(records_of(text), ElementsAre(R"({"a":1})", R"({"b":"}"})")) << text;
  }
}

TEST(Framer, KeepsARecordOfManyLinesWhole) {
  for (const std::string record :
       {"{\n  \"a\": [\n    {\n    }\n  ]\n}", "{\n\"a\": [\n{\"b\":1},\n{\"b\":2}\n]\n}",
        "{ \"a\": {\"b\":1}\n, \"c\": 2\n}"}) {
    EXPECT_THAT(records_of(fmt::format("{0}\n{0}\n", record)), ElementsAre(record, record));
  }
}

TEST(Framer, ADamagedLineSpoilsNoOther) {
  for (const std::string bad :
       {R"({"a":)", R"({"a":"cut)", R"({"a":[1,)", R"({"a":1}})", R"({"a":1} junk)", "oops",
        "[1,2]", "42", R"("text")", R"({"a":"\)", "{\"a\":1]"}) {
    EXPECT_THAT(records_of("{}\n" + bad + "\n{\"b\":1}\n{}\n"),
                ElementsAre("{}", bad, R"({"b":1})", "{}"));
    EXPECT_THAT(records_of("{}\n" + bad + "\n{}\n"), ElementsAre("{}", bad, "{}"));
    EXPECT_THAT(records_of("{}\n" + bad + "\n"), ElementsAre("{}", bad));
  }
}

TEST(Framer, NoObjectInsideADamagedRecordPassesForOne) {
  const std::string bad = "{\n    \"a\": \"cut,\n    \"b\": [\n      {\n      }\n    ]\n  }";
  EXPECT_THAT(records_of("[\n  " + bad + ",\n  {},\n  5\n]"), ElementsAre(bad, "{}", "5"));
}

TEST(Framer, TakesValidJsonHoweverItIsIndented) {
  const std::string record = "{\n  \"a\"\n: [\n    {\"x\":1},\n    {\"x\":2}\n  ],\n  \"b\":\n1\n}";
  EXPECT_THAT(records_of("[\n    " + record + ",\n    {}\n]"), ElementsAre(record, "{}"));
}

TEST(Framer, RecoversAfterAHeaderOrAnArrayThatWasCutShort) {
  EXPECT_THAT(records_of("# header\n {}\n {}\n"), ElementsAre("# header", "{}", "{}"));
  EXPECT_THAT(records_of("[{},{\"a\":\"4\n[{}]\n[{}]\n"),
              ElementsAre("{}", "{\"a\":\"4", "{}", "{}"));
}

TEST(Framer, KeepsADamagedRecordWholeWhenItIsFlatOrHasLostItsStart) {
  const std::string flat = "{\n\"id\": \"2,\n\"items\": [\n{\n},\n{\n}\n]\n}";
  EXPECT_THAT(records_of("[\n" + flat + ",\n{}\n]"), ElementsAre(flat, "{}"));
  const std::string headless = "\"items\": [\n      {\n      }\n    ]\n  },";
  EXPECT_THAT(records_of("[\n  {},\n    " + headless + "\n  {}\n]"),
              ElementsAre("{}", headless, "{}"));
}

TEST(Framer, ALineCutShortInAnArrayOfLinesSpoilsNoOther) {
  EXPECT_THAT(records_of("[\n{},\n{\"l\":[\n{},\n{}\n]\n"),
              ElementsAre("{}", "{\"l\":[", "{}", "{}"));
}

TEST(Framer, AnUnfinishedRecordWaits) {
  EXPECT_THAT(records_of("[{},\n{\"l\":[{},\n"), ElementsAre("{}", "waits: {\"l\":[{},\n"));
  EXPECT_THAT(records_of("{\"a\":1,\n"), ElementsAre("waits: {\"a\":1,\n"));
  const std::string features = "{\"features\":[\n{\"id\":1},\n{\"id\":2}\n";
  EXPECT_THAT(records_of(features), ElementsAre("waits: " + features));
  EXPECT_THAT(records_of("{}\n{\"a\":"), ElementsAre("{}", "waits: {\"a\":"));
  EXPECT_THAT(records_of("{}\n{\n  \"a\": 1,\n"), ElementsAre("{}", "waits: {\n  \"a\": 1,\n"));
}

RC_GTEST_PROP(Framer, LosesNothingButSeparatorsHoweverTheTextArrives, ()) {
  const auto text =
      *rc::gen::container<std::string>(rc::gen::elementOf(std::string("{{}}[]\"\\:,x \n\n")));
  const auto essence = [](std::string all) {
    std::erase_if(all, [](char c) { return std::string_view("[], \n").contains(c); });
    return all;
  };
  std::string found;
  for (const std::string& record : records_of(text, *rc::gen::inRange<size_t>(1, 40))) {
    RC_ASSERT(!record.empty());
    found += record.substr(record.starts_with("waits: ") ? 7 : 0);
  }
  RC_ASSERT(essence(found) == essence(text));
}

}  // namespace
}  // namespace frazil
