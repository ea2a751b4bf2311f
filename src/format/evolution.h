#pragma once

#include "format/table_metadata.h"

// Which schemas a table may take on. Each of these throws a usage error that names the column.
namespace frazil {

// As `validate`, and refuses a field above `last_column_id` that the written format version cannot
// hold. Older fields are another writer's doing.
void validate_for_writing(const Schema& schema, FieldId last_column_id = -1);

// Refuses a change after which files written with `from` would be misread. Ids up to
// `last_column_id` are taken, also by dropped columns.
void check_evolution(const Schema& from, const Schema& to, FieldId last_column_id);

// Java cannot load a table in which a partition field has the name of a column but for its source.
// Only columns with ids above `above_id` are looked at.
void check_partition_names(const PartitionSpec& spec, const Schema& schema, FieldId above_id = -1);

// Refuses a current schema without the columns that the table is partitioned or sorted by.
void check_layout_sources(const TableMetadata& table);

}  // namespace frazil
