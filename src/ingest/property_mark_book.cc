#include <fmt/ranges.h>

#include <charconv>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "ingest/mark_book.h"

namespace frazil {
namespace {

constexpr std::string_view kMarkPrefix = "frazil.ingest.mark.";
constexpr std::string_view kSummaryKey = "frazil.ingest.marks";

// "events/0:120,1:98 clicks/0:7": every snapshot carries this, so a topic is named only once.
std::string spell_compactly(const Marks& marks) {
  std::string text;
  std::string_view topic;
  for (const auto& [stream, mark] : marks) {
    const std::string_view prefix = std::string_view(stream).substr(0, stream.rfind('/') + 1);
    text += prefix == topic ? "," : fmt::format("{}{}", text.empty() ? "" : " ", prefix);
    text += fmt::format("{}:{}", stream.substr(prefix.size()), mark.position);
    topic = prefix;
  }
  return text;
}

class PropertyMarkBook final : public MarkBook {
 public:
  const Marks& read(const Table& table) override {
    marks_.clear();
    for (const auto& [key, value] : table.metadata().properties) {
      if (!key.starts_with(kMarkPrefix)) continue;
      Mark& mark = marks_[key.substr(kMarkPrefix.size())];
      const auto [rest, error] =
          std::from_chars(value.data(), value.data() + value.size(), mark.position);
      if (error != std::errc() || *rest != ',') {
        fail(ErrorKind::invalid_data,
             "the property {} of {} is damaged: '{}' is not OFFSET,TOPIC_ID", key,
             to_string(table.name()), value);
      }
      mark.proof = rest + 1;
    }
    return marks_;
  }

  void write(const Table& table, Transaction& transaction, const Marks& moved,
             Properties& summary) override {
    Marks all = read(table);
    for (const auto& [stream, mark] : moved) {
      transaction.set_property(std::string(kMarkPrefix) + stream,
                               fmt::format("{},{}", mark.position, mark.proof));
      all[stream] = mark;
    }
    summary.emplace(kSummaryKey, spell_compactly(all));
  }

 private:
  Marks marks_;
};

}  // namespace

std::unique_ptr<MarkBook> make_property_mark_book() {
  return std::make_unique<PropertyMarkBook>();
}

}  // namespace frazil
