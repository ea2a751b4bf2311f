#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "frazil/warehouse.h"
#include "table/table.h"
#include "table/transaction.h"

// Two tables cannot commit as one, so dead letters travel by outbox. A round writes them to a file,
// which the events' own commit names. Whoever next sees that name, after a crash too, appends the
// file to the dead-letter table, and notes there that it did. So each arrives once, and nothing
// depends on a replayed record failing in the same way again.
namespace frazil {

struct DeadLetter {
  std::string_view source;
  int64_t position = 0;
  std::string_view reason;
  std::string_view bytes;
};

TableName dead_letter_table(const TableName& events);

// One round's dead letters. Unless `keep` is called, its file goes when it does.
class Outbox {
 public:
  explicit Outbox(const Table& events);
  ~Outbox();

  void add(const DeadLetter& letter);
  void close();

  // Names the closed file in the commit that adds this snapshot.
  void attach(Transaction& transaction, const Snapshot& snapshot) const;
  void keep() { kept_ = true; }

 private:
  void flush();

  std::shared_ptr<Store> store_;
  std::string name_;
  std::string location_;
  std::unique_ptr<OutputFile> file_;
  Buffer<char> block_;
  bool kept_ = false;
};

// Delivers the outbox that the table names, unless that has been done.
void deliver_dead_letters(const Warehouse& warehouse, const Table& events, int64_t commit_every_ms);

}  // namespace frazil
