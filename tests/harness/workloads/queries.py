"""Work for DuckDB, ROUNDS times. It reports a failing query by a C++ exception through many frames."""

import sys

import duckdb

QUERIES = [
    """create or replace table sales as
       select i as id, i % 997 as shop, hash(i) % 10000 as price, 'item ' || i % 5003 as item
       from range(200000) as numbers(i)""",
    "select shop, sum(price), count(distinct item) from sales group by all order by 2 desc, 1 limit 3",
    "select count(*), sum(a.price) from sales a join sales b on a.id = b.price and a.shop < b.shop",
    "select max(total) from (select sum(price) over (partition by shop order by id) as total from sales)",
    "select count(*), min(upper(item)) from sales where regexp_matches(item, '1.*7$')",
    "with recursive t(n) as (select 1 union all select n + 1 from t where n < 200) select sum(n) from t",
    "selec 1",
    "select * from no_such_table",
    "select no_such_column from sales",
    "select sum(cast(item as integer)) from sales where id = 150000",
    "select 9223372036854775807 + max(id) from sales",
]


def main() -> None:
    connection = duckdb.connect(config={"threads": 2})
    for query in QUERIES * int(sys.argv[1]):
        try:
            print(connection.execute(query).fetchall())
        except duckdb.Error as error:
            print("failed:", str(error).splitlines()[0])


if __name__ == "__main__":
    main()
