#include "engine/sql_text.h"

#include <algorithm>
#include <duckdb/parser/keyword_helper.hpp>
#include <duckdb/parser/parser.hpp>
#include <optional>

#include "base/text.h"
#include "frazil/sql.h"

namespace frazil {
namespace {

using duckdb::SimplifiedTokenType;

// One part of a dotted name.
struct Word {
  size_t start = 0;
  size_t end = 0;
  std::string name;  // Without quotes.
  bool is_keyword = false;
};

bool is_word_byte(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '$' || (c & 0x80) != 0;
}

Word read_word(std::string_view sql, const duckdb::SimplifiedToken& token) {
  Word word = {token.start, token.start};
  if (sql[word.start] != '"') {
    while (word.end < sql.size() && is_word_byte(sql[word.end])) word.name += sql[word.end++];
    word.is_keyword = token.type == SimplifiedTokenType::SIMPLIFIED_TOKEN_KEYWORD;
    return word;
  }
  for (++word.end; word.end < sql.size();) {
    const char c = sql[word.end++];
    if (c == '"' && !sql.substr(word.end).starts_with('"')) break;
    if (c == '"') ++word.end;
    word.name += c;
  }
  return word;
}

// Each run of words that only dots separate.
std::vector<std::vector<Word>> dotted_names(const std::string& sql) {
  std::vector<std::vector<Word>> names;
  for (const duckdb::SimplifiedToken& token : duckdb::Parser::Tokenize(sql)) {
    if (token.type != SimplifiedTokenType::SIMPLIFIED_TOKEN_IDENTIFIER &&
        token.type != SimplifiedTokenType::SIMPLIFIED_TOKEN_KEYWORD) {
      continue;
    }
    const bool continues =
        !names.empty() && names.back().back().end + 1 == token.start && sql[token.start - 1] == '.';
    if (!continues) names.emplace_back();
    names.back().push_back(read_word(sql, token));
  }
  return names;
}

bool has_table(Catalog& catalog, const std::string& space, const std::string& name) {
  return std::ranges::any_of(catalog.list_tables(space), [&](const TableName& table) {
    return equal_ignoring_case(table.name, name);
  });
}

}  // namespace

std::string engine::quote_namespaces(std::string_view sql, Catalog& catalog) {
  std::optional<std::vector<std::string>> spaces;
  std::string quoted;
  size_t copied = 0;
  for (const std::vector<Word>& words : dotted_names(std::string(sql))) {
    const size_t fewest_levels = words[0].is_keyword ? 1 : 2;
    for (size_t levels = words.size() - 1; levels >= fewest_levels; --levels) {
      std::string written = words[0].name;
      for (size_t i = 1; i < levels; ++i) written += "." + words[i].name;

      if (!spaces) spaces = catalog.list_namespaces();
      const auto space = std::ranges::find_if(
          *spaces, [&](const std::string& known) { return equal_ignoring_case(known, written); });
      if (space == spaces->end()) continue;
      // A longer name could also be a field within structs.
      if (levels > 1 && !has_table(catalog, *space, words[levels].name)) continue;

      quoted += sql.substr(copied, words[0].start - copied);
      quoted += duckdb::KeywordHelper::WriteQuoted(written, '"');
      copied = words[levels - 1].end;
      break;
    }
  }
  return quoted += sql.substr(copied);
}

bool ends_statement(std::string_view sql) {
  // The tokenizer drops what it cannot finish, such as an open string. A last token of our own
  // shows that it got to the end.
  const std::string text = std::string(sql) + "\n,";
  const auto tokens = duckdb::Parser::Tokenize(text);
  return tokens.size() >= 2 && tokens.back().start == text.size() - 1 &&
         text[tokens[tokens.size() - 2].start] == ';';
}

}  // namespace frazil
