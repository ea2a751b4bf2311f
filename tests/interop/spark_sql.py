"""Says the samples in Spark's SQL, and asks Spark what it read."""

import re
from uuid import UUID

from tests.samples import LAYOUTS

# Spark has no type for a time of day. It reads uuid and fixed, but cannot declare them.
SPARK_LAYOUTS = [layout for layout in LAYOUTS if layout.sample.type != "time"]


def literal(sample, value):
    match value:
        case None:
            return "null"
        case bytes():
            return f"X'{value.hex()}'"
        case str() | UUID():
            return f"'{value}'"
        case _:
            return f"cast('{value}' as {sample.spark_type})"


def sample_rows(sample):
    rows = ", ".join(f"({id}L, {literal(sample, value)})" for id, value in sample.rows)
    return f"select /*+ coalesce(1) */ * from values {rows} as sample(id, v)"


def create(spark, catalog, layout, name):
    """Creates the table in Spark's SQL if that can say it, and else through PyIceberg."""
    if layout.sample.spark_type is None or layout.transform == "void":
        layout.create(catalog, name)
        return
    term = re.sub(r"\[(\d+)\]\(", r"(\1, ", f"{layout.transform}(v)").replace("identity(v)", "v")
    spark.sql(
        f"create table {name} (id bigint not null, v {layout.sample.spark_type})"
        f" using iceberg partitioned by ({term})"
    )


def compact(spark, table):
    options = "map('rewrite-all', 'true')"
    spark.sql(f"call system.rewrite_data_files(table => '{table}', options => {options})")


def rows(spark, query):
    found = [row.asDict(recursive=True) for row in spark.sql(query).collect()]
    return sorted(found, key=lambda row: row["id"])


def scan(spark, table, condition="true"):
    """The ids that match, and how many data files Spark read to find them."""
    frame = spark.sql(f"select id from {table} where {condition}")
    ids = sorted(row.id for row in frame.collect())
    metrics = frame._jdf.queryExecution().executedPlan().collectLeaves().head().metrics()
    return ids, metrics.apply("resultDataFiles").value()
