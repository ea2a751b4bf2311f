#include <gmock/gmock.h>
#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <set>
#include <thread>
#include <utility>

#include "catalog/catalog.h"
#include "catalog/sql_database.h"
#include "storage/local_store.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::IsEmpty;
using ::testing::StartsWith;

const TableName kEvents = {"web", "events"};

TableDefinition definition(Properties properties = {}) {
  return {.schema = {.fields = {{1, "id", {TypeKind::int64}}}},
          .properties = std::move(properties)};
}

Commit set_color(const std::string& color) {
  return {.updates = {update::SetProperties{{{"color", color}}}}};
}

class EmbeddedCatalog : public ::testing::Test {
 protected:
  std::shared_ptr<Catalog> open() const {
    return open_embedded_catalog(warehouse, make_local_store());
  }

  std::unique_ptr<SqlDatabase> database() const {
    return open_sqlite_database(warehouse + "/catalog.db");
  }

  void execute(const std::string& sql) const { database()->write(std::array{SqlStatement{sql}}); }

  std::ptrdiff_t metadata_files() const {
    return std::ranges::distance(fs::directory_iterator(warehouse + "/web/events/metadata"));
  }

  testing::TempFolder folder;
  std::string warehouse = folder / "warehouse";
  std::shared_ptr<Catalog> catalog = open();
};

TEST(TableName, SplitsAtTheLastDot) {
  EXPECT_EQ(TableName::parse("a.b.c"), (TableName{"a.b", "c"}));
  for (const char* text : {"", "events", ".events", "web.", "a..b", "web.a\nb", "web.\xff"}) {
    EXPECT_THAT([&] { TableName::parse(text); }, FailsWith(ErrorKind::usage, "not a table name"));
  }
}

TEST_F(EmbeddedCatalog, ReadingCreatesNothing) {
  EXPECT_THAT(catalog->list_namespaces(), IsEmpty());
  EXPECT_THAT(catalog->list_tables("web"), IsEmpty());
  EXPECT_FALSE(catalog->load(kEvents));
  EXPECT_FALSE(fs::exists(warehouse));
}

TEST_F(EmbeddedCatalog, AnotherConnectionSeesCreatesAndCommits) {
  const auto other = open();
  EXPECT_FALSE(other->load(kEvents));
  const TableVersion first = catalog->create(kEvents, definition());
  EXPECT_EQ(first.metadata->location, "file://" + warehouse + "/web/events");
  const TableVersion second = catalog->commit(kEvents, first, set_color("red"));
  EXPECT_THAT(second.metadata_location, StartsWith(first.metadata->location + "/metadata/00001-"));

  EXPECT_THAT(other->list_namespaces(), ElementsAre("web"));
  EXPECT_THAT(other->list_tables("web"), ElementsAre(kEvents));
  EXPECT_TRUE(*other->load(kEvents, &first)->metadata == *second.metadata);
  EXPECT_EQ(other->load(kEvents, &second)->metadata, second.metadata);
  EXPECT_THAT(database()->query({"SELECT previous_metadata_location FROM iceberg_tables"}),
              ElementsAre(first.metadata_location));
}

TEST_F(EmbeddedCatalog, LocationsAreAbsolute) {
  EXPECT_EQ(open_embedded_catalog("./a/../b/", make_local_store())->warehouse(),
            "file://" + (fs::current_path() / "b").string());
  EXPECT_EQ(open_embedded_catalog("file:/b", make_local_store())->warehouse(), "file:///b");
}

TEST_F(EmbeddedCatalog, AStaleCommitConflictsAndLeavesNoFile) {
  const TableVersion first = catalog->create(kEvents, definition());
  catalog->commit(kEvents, first, set_color("red"));
  EXPECT_THAT([&] { catalog->commit(kEvents, first, set_color("blue")); },
              FailsWith(ErrorKind::conflict, "web.events"));
  EXPECT_EQ(catalog->load(kEvents)->metadata->properties.at("color"), "red");
  EXPECT_EQ(metadata_files(), 2);
}

TEST_F(EmbeddedCatalog, OneOfManyRacingCreatesWins) {
  std::atomic<int> won = 0;
  std::vector<std::jthread> racers(8);
  for (std::jthread& racer : racers) {
    racer = std::jthread([&] {
      try {
        open()->create(kEvents, definition());
        ++won;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::already_exists) << error.what();
      }
    });
  }
  racers.clear();
  EXPECT_EQ(won, 1);
  EXPECT_EQ(metadata_files(), 1);
}

TEST_F(EmbeddedCatalog, NamesStayInTheirOwnFolders) {
  std::set<fs::path> locations;
  for (const char* space : {"..", "../x", "/", "_frazil", "_FRAZIL", "%5Ffrazil", "catalog.db",
                            "catalog.db-journal", "a'; --", "a#b?c", "事件"}) {
    for (const char* name : {"..", "a/b"}) {
      const TableVersion table = catalog->create({space, name}, definition());
      const fs::path path = fs::canonical(local_path(table.metadata->location));
      EXPECT_EQ(path.parent_path().parent_path(), fs::canonical(warehouse));
      EXPECT_TRUE(locations.insert(path).second);
      EXPECT_EQ(catalog->load({space, name})->metadata->uuid, table.metadata->uuid);
    }
  }
  EXPECT_FALSE(fs::exists(warehouse + "/_frazil"));
  EXPECT_FALSE(fs::exists(warehouse + "/_FRAZIL"));
  EXPECT_THAT([&] { catalog->create({"web", std::string(300, 'x')}, definition()); },
              FailsWith(ErrorKind::usage, "too long"));
}

TEST_F(EmbeddedCatalog, ANewTableAvoidsTheFolderOfARenamedOne) {
  const TableVersion first = catalog->create(kEvents, definition());
  execute("UPDATE iceberg_tables SET table_name = 'old'");
  EXPECT_THAT(catalog->create(kEvents, definition()).metadata->location,
              StartsWith(first.metadata->location + "~"));
}

TEST_F(EmbeddedCatalog, HonoursTheLocationOfANamespace) {
  catalog->create(kEvents, definition());
  execute("INSERT INTO iceberg_namespace_properties VALUES ('default', 'web', 'location', '" +
          folder / "elsewhere/')");
  EXPECT_EQ(catalog->create({"web", "clicks"}, definition()).metadata->location,
            folder / "elsewhere/clicks");
}

TEST_F(EmbeddedCatalog, ViewsAndOtherCatalogsAreNotItsTables) {
  catalog->create(kEvents, definition());
  execute(
      "INSERT INTO iceberg_tables VALUES ('default', 'web', 'view', '/v', NULL, 'VIEW'), "
      "('other', 'web', 'theirs', '/t', NULL, 'TABLE')");
  EXPECT_THAT(catalog->list_tables("web"), ElementsAre(kEvents));
  EXPECT_FALSE(catalog->load({"web", "view"}));
  EXPECT_THAT([&] { catalog->create({"web", "view"}, definition()); },
              FailsWith(ErrorKind::already_exists, "view"));
}

TEST_F(EmbeddedCatalog, WorksBeforeAndAfterTheTypeColumnIsAdded) {
  open()->create({"web", "first"}, definition());
  execute("ALTER TABLE iceberg_tables DROP COLUMN iceberg_type");
  catalog->commit(kEvents, catalog->create(kEvents, definition()), set_color("red"));
  EXPECT_EQ(database()->columns("iceberg_tables").size(), 5);

  execute("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)");
  execute("UPDATE iceberg_tables SET iceberg_type = 'VIEW' WHERE table_name = 'first'");
  EXPECT_THAT(catalog->list_tables("web"), ElementsAre(kEvents));
}

TEST_F(EmbeddedCatalog, DeletesOldMetadataOnlyWhenAsked) {
  TableVersion table =
      catalog->create(kEvents, definition({{"write.metadata.previous-versions-max", "2"}}));
  for (const char* color : {"a", "b", "c"})
    table = catalog->commit(kEvents, table, set_color(color));
  EXPECT_EQ(metadata_files(), 4);
  table = catalog->commit(kEvents, table,
                          {.updates = {update::SetProperties{
                               {{"write.metadata.delete-after-commit.enabled", "true"}}}}});
  for (const char* color : {"d", "e"}) table = catalog->commit(kEvents, table, set_color(color));
  EXPECT_EQ(metadata_files(), 4);  // The one that had left the log, two in it, and the current one.
  for (const auto& entry : table.metadata->metadata_log)
    EXPECT_TRUE(fs::exists(local_path(entry.file)));
}

TEST_F(EmbeddedCatalog, HonoursTheMetadataPath) {
  const TableVersion table =
      catalog->create(kEvents, definition({{"write.metadata.path", folder / "meta/"}}));
  EXPECT_THAT(table.metadata_location, StartsWith(folder / "meta/00000-"));
}

TEST_F(EmbeddedCatalog, FollowsThePointerWhenAMetadataFileHasJustBeenDeleted) {
  struct SlowStore : Store {
    std::unique_ptr<InputFile> open(std::string_view uri) override {
      if (meanwhile) std::exchange(meanwhile, nullptr)();
      return make_local_store()->open(uri);
    }
    std::unique_ptr<OutputFile> create(std::string_view) override { return nullptr; }
    void remove(std::string_view) override {}
    std::function<void()> meanwhile;
  };
  TableVersion table =
      catalog->create(kEvents, definition({{"write.metadata.delete-after-commit.enabled", "true"},
                                           {"write.metadata.previous-versions-max", "1"}}));
  const auto store = std::make_shared<SlowStore>();
  store->meanwhile = [&] {
    for (const char* color : {"a", "b"}) table = catalog->commit(kEvents, table, set_color(color));
  };
  EXPECT_EQ(
      open_embedded_catalog(warehouse, store)->load(kEvents)->metadata->properties.at("color"),
      "b");

  table.store->remove(table.metadata_location);
  EXPECT_THAT([&] { catalog->load(kEvents); },
              FailsWith(ErrorKind::invalid_data, table.metadata_location));
}

TEST_F(EmbeddedCatalog, NamesADamagedDatabase) {
  fs::create_directories(warehouse);
  std::ofstream(warehouse + "/catalog.db") << std::string(1000, 'x');
  EXPECT_THAT([&] { catalog->list_namespaces(); },
              FailsWith(ErrorKind::invalid_data, "catalog.db: file is not a database"));
}

// Takes away the right to write to the warehouse's top folder and its catalog. Root ignores
// permissions, so it acts as nobody meanwhile.
class ReadOnly {
 public:
  explicit ReadOnly(std::string warehouse) : warehouse_(std::move(warehouse)) {
    fs::permissions(warehouse_ + "/web/events/metadata", fs::perms::all);
    fs::permissions(warehouse_ + "/catalog.db", kWrite, fs::perm_options::remove);
    fs::permissions(warehouse_, kWrite, fs::perm_options::remove);
    EXPECT_TRUE(user_ != 0 || seteuid(65534) == 0);
  }
  ~ReadOnly() {
    EXPECT_EQ(seteuid(user_), 0);
    fs::permissions(warehouse_, fs::perms::owner_write, fs::perm_options::add);
  }

 private:
  static constexpr fs::perms kWrite =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  std::string warehouse_;
  uid_t user_ = geteuid();
};

TEST_F(EmbeddedCatalog, AReadOnlyWarehouseCanBeRead) {
  open()->create(kEvents, definition());
  const ReadOnly read_only(warehouse);
  const TableVersion table = *catalog->load(kEvents);
  EXPECT_THAT([&] { catalog->commit(kEvents, table, set_color("red")); },
              FailsWith(ErrorKind::io, "read-only"));
  EXPECT_THAT([&] { catalog->create({"new", "table"}, definition()); },
              FailsWith(ErrorKind::io, "Permission denied"));
  EXPECT_EQ(metadata_files(), 1);
}

// Replaces system calls for SQLite alone, through its own hook for testing.
class SqliteFault {
 public:
  template <typename Function>
  SqliteFault(std::initializer_list<const char*> calls, Function* replacement) {
    for (const char* call : calls) {
      vfs_->xSetSystemCall(vfs_, call, reinterpret_cast<sqlite3_syscall_ptr>(replacement));
    }
  }
  ~SqliteFault() { vfs_->xSetSystemCall(vfs_, nullptr, nullptr); }

 private:
  sqlite3_vfs* vfs_ = sqlite3_vfs_find(nullptr);
};

TEST_F(EmbeddedCatalog, AFullDiskIsNamedAndChangesNothing) {
  const TableVersion table = catalog->create(kEvents, definition());
  {
    const SqliteFault full(
        {"write", "pwrite", "pwrite64"}, +[]() -> ssize_t {
          errno = ENOSPC;
          return -1;
        });
    EXPECT_THAT([&] { catalog->commit(kEvents, table, set_color("red")); },
                FailsWith(ErrorKind::io, "No space left on device"));
  }
  EXPECT_EQ(metadata_files(), 1);
  EXPECT_EQ(catalog->commit(kEvents, table, set_color("blue")).metadata->properties.at("color"),
            "blue");
}

TEST_F(EmbeddedCatalog, AFaultAtTheMomentOfTheCommitIsAnUnknownOutcome) {
  const TableVersion table = catalog->create(kEvents, definition());
  {
    const SqliteFault fault(
        {"unlink"}, +[](const char* journal) {
          ::unlink(journal);
          errno = EIO;
          return -1;
        });
    EXPECT_THAT([&] { catalog->commit(kEvents, table, set_color("red")); },
                FailsWith(ErrorKind::commit_unknown, "Input/output error"));
  }
  EXPECT_EQ(catalog->load(kEvents)->metadata->properties.at("color"), "red");
}

}  // namespace
}  // namespace frazil
