#include "ingest/json/record_parser.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/decimal.h"
#include "base/text.h"
#include "ingest/json/column_keys.h"
#include "ingest/json/convert.h"
#include "ingest/json/key_set.h"
#include "ingest/json/rescued_values.h"
#include "ingest/json/targets.h"

namespace frazil {
namespace {

namespace json = simdjson::ondemand;
using simdjson::SUCCESS;
using Status = RecordOutcome::Status;

constexpr size_t kMaxRememberedSpellings = 4096;

enum class Fit : uint8_t {
  stored,
  rescued,  // In whole or in part. Each level up adds its step to the rescued paths.
  malformed,
};

// A scalar's token runs up to the next one.
std::string_view trimmed(std::string_view token) {
  while (is_space(token.back())) token.remove_suffix(1);
  return token;
}

bool begins_number(char c) {
  return is_digit(c) || c == '-';
}

// Most numbers are short and of middling size, and then surely fit a double.
bool plainly_fits(std::string_view token, double number) {
  const double size = std::abs(number);
  return token.size() <= 18 && size < 0x1p53 && (size > 1e-300 || token.size() <= 4);
}

}  // namespace

class RecordParser::Walk {
 public:
  Walk(const Schema& schema, const TimeRule& time)
      : batch(Batch::empty_for(schema)), schema_(schema), time_(time) {
    const Field* rescued = find_rescued_column(schema);
    if (rescued != nullptr) rescued_column_ = &batch.root.child(rescued->id);
    time_field_ = time.field.empty() ? nullptr : find_by_keys(schema.fields, time.field);
    root_.build(schema, batch.root, time_field_, rescued);
  }

  RecordOutcome parse(std::string_view record, NewKeys new_keys) {
    const auto row = static_cast<uint32_t>(batch.rows++);
    new_keys_ = new_keys;
    outcome_ = {};
    has_time_ = time_.field.empty();
    missing_ = nullptr;
    rescued_.clear();
    outcome_.status = read_record(record, row) ? judge() : Status::malformed;
    if (outcome_.status == Status::stored && !rescued_.empty()) {
      outcome_.rescued_values = static_cast<int>(rescued_.size());
      rescued_.store(*rescued_column_, row);
    }
    return outcome_;
  }

  void clear() {
    batch.rows = 0;
    batch.root.clear();
    root_.clear();
  }

  Batch batch;
  std::string reason;

 private:
  bool read_record(std::string_view record, uint32_t row) {
    error_ =
        parser_.iterate(record.data(), record.size(), record.size() + simdjson::SIMDJSON_PADDING)
            .get(document_);
    if (error_ == simdjson::MEMALLOC) throw std::bad_alloc();
    json::object object;
    if (error_ == SUCCESS) error_ = document_.get_object().get(object);
    if (error_ == SUCCESS) {
      has_escapes_ = record.contains('\\');
      if (read_members(object, root_, row) != Fit::malformed) {
        if (document_.at_end()) return true;
        error_ = simdjson::TRAILING_CONTENT;
      }
    }
    reason = explain_malformed(record);
    return false;
  }

  std::string explain_malformed(std::string_view record) const {
    if (error_ == simdjson::EMPTY) return "the record is empty";
    if (error_ == simdjson::UTF8_ERROR) return "the record is not valid UTF-8";
    if (error_ == simdjson::DEPTH_ERROR)
      return fmt::format("the record is nested over {} levels deep", kMaxRecordDepth);
    if (!trim(record).starts_with('{')) return "the record is not a JSON object";
    if (error_ == simdjson::INCORRECT_TYPE) return "invalid JSON: a value is misspelt or missing";
    return fmt::format(
        "invalid JSON: {}",
        std::string_view(simdjson::error_message(error_))
            .substr(std::string_view(simdjson::error_message(error_)).find(' ') + 1));
  }

  Status judge() {
    // Until the time field has a column, any record may be the one that brings it.
    const bool may_bring_time = time_field_ == nullptr && outcome_.status == Status::needs_columns;
    if (!has_time_ && !may_bring_time) {
      if (!outcome_.time_error)
        reason = fmt::format("the time field '{}' is missing or null", time_.field);
      return Status::no_time;
    }
    outcome_.time_error.reset();
    if (missing_ != nullptr) {
      reason = fmt::format("the required column {} has no value that is a {}",
                           schema_.full_name(missing_->id), to_string(missing_->type));
      return Status::incomplete;
    }
    return !rescued_.empty() && rescued_column_ == nullptr ? Status::needs_columns
                                                           : outcome_.status;
  }

  Fit malformed(simdjson::error_code error) {
    error_ = error;
    return Fit::malformed;
  }

  Fit read_members(json::object& object, Target& parent, uint32_t slot) {
    const size_t rescued_before = rescued_.size();
    size_t named = rescued_before;
    Target** expected = &parent.first;
    for (auto member : object) {
      if (member.error() != SUCCESS) [[unlikely]]
        return malformed(member.error());
      json::field& field = member.value_unsafe();
      const std::string_view spelling = field.escaped_key();
      Target* target = Target::predict(*expected, spelling);
      if (target == nullptr) [[unlikely]] {
        if (!look_up(parent, spelling, target)) return Fit::malformed;
        if (target != nullptr) *expected = target;
      }

      Fit fit = Fit::stored;
      if (target == nullptr) [[unlikely]] {
        fit = read_new_key(field.value(), parent);
      } else {
        expected = &target->next;
        fit =
            target->column->has(slot) ? rescue(field.value()) : read(field.value(), *target, slot);
      }
      if (fit == Fit::stored) [[likely]]
        continue;
      if (fit == Fit::malformed) return fit;
      named = rescued_.add_key(named, unescape(spelling).value_or(spelling));
    }
    for (const Target* child : parent.required) require(*child, slot);
    return named == rescued_before ? Fit::stored : Fit::rescued;
  }

  void require(const Target& target, uint32_t slot) {
    if (target.field->required && !target.column->has(slot)) missing_ = target.field;
  }

  // Finds the key's target, if it has one. False if the key is malformed.
  [[gnu::noinline]] bool look_up(Target& parent, std::string_view spelling, Target*& target) {
    if (const auto known = parent.by_spelling.find(spelling); known != parent.by_spelling.end()) {
      target = known->second;
    } else {
      const std::optional<std::string_view> key = unescape(spelling);
      if (!key && !well_escaped(spelling)) return false;
      const auto column = key ? parent.by_key.find(fold_case(*key)) : parent.by_key.end();
      target = column == parent.by_key.end() ? nullptr : column->second;
      if (parent.by_spelling.size() < kMaxRememberedSpellings)
        parent.by_spelling.emplace(spelling, target);
    }
    if (target != nullptr) target->spelling = spelling;
    return true;
  }

  [[gnu::noinline]] Fit read_new_key(json::value value, const Target& parent) {
    bool has_content = false;
    const Fit fit = rescue(value, has_content);
    if (fit == Fit::malformed ||
        (has_content && (new_keys_ == NewKeys::rescue || !parent.can_grow)))
      return fit;
    rescued_.drop_last();
    if (has_content) {
      outcome_.status = Status::needs_columns;
    } else {
      ++outcome_.empty_values;
    }
    return Fit::stored;
  }

  // The commonest pairs of column and value are handled here, and all others in `read_other`.
  [[gnu::always_inline]] Fit read(json::value& value, Target& target, uint32_t slot) {
    const std::string_view token = value.raw_json_token();
    const char first = *token.data();
    Column& column = *target.column;
    switch (target.kind) {
      case TypeKind::string:
        if (first != '"') break;
        return read_string(value, token, target, slot);
      case TypeKind::int64:
        if (int64_t number = 0; value.get_int64().get(number) == SUCCESS)
          return store(column, slot, number);
        break;
      case TypeKind::float64:
        if (double number = 0; value.get_double().get(number) == SUCCESS) {
          return plainly_fits(token, number) ? store(column, slot, number)
                                             : read_scalar(token, target, slot);
        }
        break;
      case TypeKind::boolean:
        if (bool flag = false; value.get_bool().get(flag) == SUCCESS)
          return store(column, slot, flag);
        break;
      case TypeKind::structure:
        if (first != '{') break;
        return read_struct(value, target, slot);
      case TypeKind::list:
        if (first != '[') break;
        return read_list(value, target, slot);
      case TypeKind::map:
        if (first != '{') break;
        return read_map(value, target, slot);
      default:
        break;
    }
    return read_other(value, target, slot);
  }

  static Fit store(Column& column, uint32_t slot, auto scalar) {
    column.mark(slot);
    column.data.append_bytes_of(scalar);
    return Fit::stored;
  }

  // Takes a string, and returns what is between its quotes.
  static std::string_view take_string(json::value& value, std::string_view token) {
    std::ignore = value.get_raw_json_string();
    while (token.back() != '"') token.remove_suffix(1);
    return {token.data() + 1, token.size() - 2};
  }

  [[gnu::always_inline]] Fit read_string(json::value& value, std::string_view token, Target& target,
                                         uint32_t slot) {
    std::string_view text = take_string(value, token);
    if (has_escapes_) {
      const std::optional<std::string_view> plain = unescape(text);
      if (!plain) return read_scalar(token, target, slot);
      text = *plain;
    }
    Column& column = *target.column;
    column.mark(slot);
    column.lengths.push_back(static_cast<uint32_t>(text.size()));
    copy_with_slack(column.data.room_for(text.size() + 1), text.data(), text.size());
    column.data.advance(text.size());
    return Fit::stored;
  }

  Fit read_struct(json::value value, Target& target, uint32_t slot) {
    json::object object = value.get_object().value_unsafe();
    target.column->mark(slot);
    return read_members(object, target, slot);
  }

  // Lists and maps are closed even after malformed text, so that the row can be dropped like any.
  Fit close(Target& target, uint32_t slot, uint32_t first_element, Fit fit) {
    target.column->mark(slot);
    target.column->lengths.push_back(target.elements - first_element);
    return fit;
  }

  Fit read_list(json::value value, Target& list, uint32_t slot) {
    Target& element = list.children[0];
    const uint32_t first = list.elements;
    size_t named = rescued_.size();
    Fit result = Fit::stored;
    json::array array = value.get_array().value_unsafe();
    for (auto item : array) {
      if (item.error() != SUCCESS) [[unlikely]]
        return close(list, slot, first, malformed(item.error()));
      const uint32_t at = list.elements++;
      const Fit fit = read(item.value_unsafe(), element, at);
      require(element, at);
      if (fit == Fit::stored) [[likely]]
        continue;
      if (fit == Fit::malformed) return close(list, slot, first, fit);
      named = rescued_.add_index(named, at - first);
      result = fit;
    }
    return close(list, slot, first, result);
  }

  Fit read_map(json::value value, Target& map, uint32_t slot) {
    const uint32_t first = map.elements;
    size_t named = rescued_.size();
    Fit result = Fit::stored;
    KeySet keys;
    json::object object = value.get_object().value_unsafe();
    for (auto member : object) {
      if (member.error() != SUCCESS) return close(map, slot, first, malformed(member.error()));
      json::field& field = member.value_unsafe();
      const std::string_view spelling = field.escaped_key();
      const std::optional<std::string_view> key = unescape(spelling);
      Fit fit = Fit::malformed;
      if (key && add_map_key(map, *key, keys)) {
        const uint32_t at = map.elements++;
        fit = read(field.value(), map.children[1], at);
        require(map.children[1], at);
      } else if (key || well_escaped(spelling)) {
        fit = rescue(field.value());
      }
      if (fit == Fit::stored) continue;
      if (fit == Fit::malformed) return close(map, slot, first, fit);
      named = rescued_.add_key(named, unescape(spelling).value_or(spelling));
      result = fit;
    }
    return close(map, slot, first, result);
  }

  // False if the key is a repeat, or does not fit its type.
  static bool add_map_key(Target& map, std::string_view key, KeySet& keys) {
    const Target& target = map.children[0];
    if (target.kind == TypeKind::string) {
      if (!keys.insert(key)) return false;
      target.column->add_bytes(map.elements, key);
      return true;
    }
    const Type& type = target.field->type;
    const std::optional<Value> converted = convert_map_key(type, key);
    if (!converted || !keys.insert(encode_value(type, *converted))) return false;
    target.column->add(map.elements, type, *converted);
    return true;
  }

  [[gnu::noinline]] Fit read_other(json::value value, Target& target, uint32_t slot) {
    const std::string_view token = value.raw_json_token();
    const char first = *token.data();
    if (first == 'n' && trimmed(token) == "null") return Fit::stored;
    if (first == '"') std::ignore = value.get_raw_json_string();
    if (first == '"' || begins_number(first)) return read_scalar(token, target, slot);
    if (target.is_time_field) note_bad_time(TimeError::not_a_time, "");
    return rescue(value);
  }

  // A string or a number, by the rules of `convert`.
  [[gnu::noinline]] Fit read_scalar(std::string_view token, Target& target, uint32_t slot) {
    token = trimmed(token);
    const bool is_string = token.front() == '"';
    const std::optional<std::string_view> text =
        is_string ? unescape(token.substr(1, token.size() - 2)) : token;
    const Type& type = target.field->type;
    std::optional<Converted> converted;
    if (text && target.is_time_field) {
      converted = convert_time(type, *text, is_string);
    } else if (text) {
      converted = is_string ? convert_string(type, *text) : convert_number(type, *text);
    }
    if (converted) {
      if (type.kind == TypeKind::timestamptz) {
        store(*target.column, slot, std::get<int64_t>(converted->value));
      } else {
        target.column->add(slot, type, converted->value);
      }
      if (converted->exact) return Fit::stored;
    }
    if (!valid_scalar(token)) return Fit::malformed;
    rescued_.add(token);
    return Fit::rescued;
  }

  std::optional<Converted> convert_time(const Type& type, std::string_view text, bool is_string) {
    std::expected<ParsedTime, TimeError> time = std::unexpected(TimeError::not_a_time);
    if (is_string) {
      time = parse_time(text, time_.date_order);
    } else if (const std::optional<ParsedTime> counted = parse_epoch_time(text)) {
      time = *counted;
    }
    if (!time) {
      note_bad_time(time.error(), text);
      return std::nullopt;
    }
    has_time_ = true;
    return convert_event_time(type, *time);
  }

  void note_bad_time(TimeError error, std::string_view text) {
    outcome_.time_error = error;
    reason = fmt::format("the value {:?} of the time field '{}' {}", utf8_prefix(text, 80),
                         time_.field, explain(error));
  }

  Fit rescue(json::value value) {
    bool has_content = false;
    return rescue(value, has_content);
  }

  [[gnu::noinline]] Fit rescue(json::value value, bool& has_content) {
    const char* start = value.raw_json_token().data();
    if (!check(value, 0, has_content)) return Fit::malformed;
    const char* end = nullptr;
    if (document_.current_location().get(end) != SUCCESS)
      return malformed(simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
    // A number or literal that was only looked at is still the current token.
    rescued_.add(trimmed(end == start ? value.raw_json_token() : std::string_view(start, end)));
    return Fit::rescued;
  }

  // Validates a value that no column takes, since simdjson checks only what it is asked to read.
  bool check(json::value value, int depth, bool& has_content) {
    const std::string_view token = value.raw_json_token();
    const char first = *token.data();
    error_ = depth < kMaxRecordDepth ? simdjson::INCORRECT_TYPE : simdjson::DEPTH_ERROR;
    if (depth >= kMaxRecordDepth || std::string_view(",:]}").contains(first)) return false;
    if (first == '{') {
      json::object object = value.get_object().value_unsafe();
      for (auto member : object) {
        if ((error_ = member.error()) != SUCCESS) return false;
        json::field& field = member.value_unsafe();
        if (!well_escaped(field.escaped_key()) || !check(field.value(), depth + 1, has_content))
          return false;
      }
      return true;
    }
    if (first == '[') {
      json::array array = value.get_array().value_unsafe();
      for (auto item : array) {
        if ((error_ = item.error()) != SUCCESS ||
            !check(item.value_unsafe(), depth + 1, has_content))
          return false;
      }
      return true;
    }
    if (first == '"') std::ignore = value.get_raw_json_string();
    has_content |= first != 'n';
    return valid_scalar(trimmed(token));
  }

  bool valid_scalar(std::string_view token) {
    if (token.front() == '"') return well_escaped(token.substr(1, token.size() - 2));
    error_ = simdjson::INCORRECT_TYPE;
    return token == "null" || token == "true" || token == "false" || Decimal::parse(token);
  }

  // The text of a string, from what is between its quotes. It lasts until the next call.
  std::optional<std::string_view> unescape(std::string_view escaped) {
    if (!has_escapes_ || !escaped.contains('\\')) return escaped;
    uint8_t* into = scratch_.room_for(escaped.size());
    std::string_view text;
    if (parser_.unescape(raw(escaped), into).get(text) != SUCCESS) return std::nullopt;
    return text;
  }

  // Half of a surrogate pair is valid JSON, although no string column can hold it.
  bool well_escaped(std::string_view escaped) {
    if (!has_escapes_ || !escaped.contains('\\')) return true;
    uint8_t* into = scratch_.room_for(escaped.size());
    return (error_ = parser_.unescape_wobbly(raw(escaped), into).error()) == SUCCESS;
  }

  static json::raw_json_string raw(std::string_view escaped) {
    return {reinterpret_cast<const uint8_t*>(escaped.data())};
  }

  const Schema& schema_;
  TimeRule time_;
  const Field* time_field_ = nullptr;
  Column* rescued_column_ = nullptr;
  Target root_;
  json::parser parser_;
  Buffer<uint8_t> scratch_;

  // Of the current record.
  json::document document_;
  simdjson::error_code error_ = SUCCESS;
  NewKeys new_keys_ = NewKeys::report;
  RecordOutcome outcome_;
  RescuedValues rescued_;
  const Field* missing_ = nullptr;
  bool has_escapes_ = false;
  bool has_time_ = false;
};

RecordParser::RecordParser(const Schema& schema, const TimeRule& time)
    : walk_(std::make_unique<Walk>(schema, time)) {}

RecordParser::~RecordParser() = default;

RecordOutcome RecordParser::parse(std::string_view record, NewKeys new_keys) {
  return walk_->parse(record, new_keys);
}

const std::string& RecordParser::reason() const {
  return walk_->reason;
}

const Batch& RecordParser::batch() const {
  return walk_->batch;
}

void RecordParser::clear() {
  walk_->clear();
}

}  // namespace frazil
