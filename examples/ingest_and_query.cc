// Adds a file of JSON events to a table, and prints a profile of the table's columns.
//
//     build/bin/ingest_and_query WAREHOUSE FILE

#include <frazil/error.h>
#include <frazil/ingest.h>
#include <frazil/sql.h>

#include <print>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::println(stderr, "Usage: ingest_and_query WAREHOUSE FILE");
    return 2;
  }
  try {
    const frazil::Warehouse warehouse({.location = argv[1]});

    // A second run adds nothing: the table remembers what it has taken.
    const auto summary = frazil::ingest(warehouse, {.sources = {argv[2]}, .table = "demo.events"});
    std::println("Added {} events", summary.events);

    frazil::SqlSession session(warehouse);
    session.run("select column_name, min, max from (summarize demo.events)",
                [](frazil::SqlResult& rows) {
                  while (rows.next()) {
                    std::println("{}: {} to {}", rows.text(0), rows.text(1), rows.text(2));
                  }
                });
  } catch (const frazil::Error& error) {
    std::println(stderr, "{}", error.what());
    return 1;
  }
}
