import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolcrib.policy.sql import examine

EVERY = ("postgres", "sqlite", "mysql", "tsql")

READS = [
    (EVERY, "SELECT * FROM orders"),
    (EVERY, "\ufeff  select count(*), max(total) from orders where state in ('new', 'paid');\r\n"),
    (EVERY, "-- the latest\nSELECT a /* why */ FROM t ORDER BY (a + 1) DESC; -- done"),
    (EVERY, "SELECT 'a; DELETE FROM t' AS note"),
    (EVERY, "SELECT * FROM t WHERE note = 'it''s an update'"),
    (EVERY, "WITH big(n) AS (SELECT id FROM t) SELECT n FROM big JOIN u ON (u.id = n) WHERE EXISTS (SELECT 1)"),
    (EVERY, "SELECT a FROM t UNION ALL SELECT CAST(b AS DECIMAL(10, 2)) FROM u"),
    (EVERY, "SELECT rank() OVER (PARTITION BY a ORDER BY b), CASE WHEN (a > 1) THEN lower(c) END FROM t"),
    (EVERY, "SELECT updated_at, created, deleted, replace(a, 'x', 'y') FROM t"),
    (["postgres"], "SELECT \"update\", x::varchar(3), d->>'a', count(*) FILTER (WHERE a) FROM t GROUP BY 1"),
    (["postgres"], "SELECT DISTINCT ON (a) date_trunc('day', now() - interval '1 day') FROM t WHERE a ~ '\\d+'"),
    (["postgres"], "SELECT pg_catalog.format_type(1, 2), n FROM generate_series(1, 3) AS g(n) WHERE n = ANY(ARRAY[1])"),
    (["postgres"], "EXPLAIN (ANALYZE, FORMAT JSON) SELECT 1"),
    (["postgres"], "SHOW search_path"),
    (["postgres", "sqlite"], "VALUES (1, 2)"),
    (["sqlite"], "EXPLAIN QUERY PLAN SELECT strftime('%Y', d) FROM t"),
    (["sqlite"], "PRAGMA table_info(orders)"),
    (["sqlite"], "PRAGMA user_version"),
    (["mysql"], "SHOW CREATE TABLE `orders`"),
    (["mysql"], "DESCRIBE orders"),
    (["tsql"], "SELECT TOP (5) [name] FROM dbo.t"),
    (["duckdb"], "FROM orders"),
    (["oracle"], "SELECT nvl(a, 1) FROM t"),
]
ASKS = [
    (EVERY, ""),
    (EVERY, "-- nothing"),
    (EVERY, "SELECT 1; DELETE FROM t"),
    (EVERY, "SELECT 1; SELECT 2"),
    (EVERY, "UPDATE t SET a = 1"),
    (EVERY, "INSERT INTO t SELECT 1"),
    (EVERY, "DROP TABLE t"),
    (EVERY, "CALL tidy()"),
    (EVERY, "SELECT * INTO copy FROM t"),
    (EVERY, "SELECT tidy_up()"),
    (EVERY, "SELECT mine.lower(a) FROM t"),
    (EVERY, "SELECT * FROM tidy_up(1)"),
    (EVERY, "WITH t(a) AS (SELECT 1) SELECT t(1)"),
    (EVERY, "WITH x AS (SELECT 1) DELETE FROM t"),
    (EVERY, "SELECT 'a\\'; DELETE FROM t; --'"),
    (EVERY, "SELECT 1 /* /* */ ; DELETE FROM t; -- */"),
    (EVERY, "SELECT 1 -- x\r; DELETE FROM t"),
    (EVERY, "SELECT 1 {# ; DELETE FROM t #}"),
    (EVERY, "SELECT FROM WHERE ("),
    (EVERY, "SELECT " + "(" * 200 + "1" + ")" * 200),
    (EVERY, "SELECT " + "1, " * 20_000 + "1"),
    (EVERY, "EXPLAIN ANALYZE DELETE FROM t"),
    (["postgres"], "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"),
    (["postgres", "mysql"], "SELECT * FROM t FOR UPDATE"),
    (["postgres"], "SELECT * FROM t FOR SHARE"),
    (["postgres"], "SELECT setval('s', 1)"),
    (["postgres"], "SELECT \"setval\"('s', 1)"),
    (["postgres"], "SELECT setval /* x */ ('s', 1)"),
    (["postgres"], "SELECT count(pg_terminate_backend(1))"),
    (["postgres"], "SELECT pg_read_file('x')"),
    (["postgres"], "SELECT filter(1)"),
    (["postgres"], "SELECT $a$ ' $a$; DELETE FROM t; -- '"),
    (["postgres"], "SHOW x; DELETE FROM t"),
    (["postgres"], "COPY t TO PROGRAM 'x'"),
    (["sqlite"], "PRAGMA user_version = 3"),
    (["sqlite"], "PRAGMA user_version(3)"),
    (["sqlite"], "PRAGMA optimize"),
    (["sqlite"], "SELECT load_extension('x')"),
    (["sqlite"], "ATTACH 'x.db' AS x"),
    (["mysql"], "SELECT 1 /*!50000 INTO OUTFILE 'x' */"),
    (["mysql"], "SELECT 1 /*M! , sleep(9) */"),
    (["mysql"], "SELECT 1 --1, sleep(9)"),
    (["mysql"], "--1\nSELECT 1"),
    (["mysql"], "SELECT @a := 1"),
    (["mysql"], "SHOW TABLES WHERE sleep(9)"),
    (["mysql"], "DESCRIBE ANALYZE DELETE FROM t"),
    (["tsql"], "SELECT 1 DELETE FROM t"),
    (["tsql"], "SELECT 1 SHUTDOWN"),
    (["tsql"], "SELECT 1DELETE FROM t"),
    (["tsql"], "SELECT 1.SHUTDOWN"),
    (["tsql"], "SELECT 0xSHUTDOWN"),
    (["tsql"], "SELECT $1SHUTDOWN"),
    (["tsql"], "SELECT NEXT VALUE FOR s"),
    (["tsql"], "SELECT * FROM t WITH (UPDLOCK)"),
    (["tsql"], "show things"),
    (["oracle"], "SELECT s.NEXTVAL FROM dual"),
    (["duckdb"], "SELECT * FROM 'secrets.csv'"),
    (["duckdb"], "FROM secrets.csv"),
    (["duckdb"], "FROM 'secrets'"),
    (["duckdb"], "DESCRIBE 'secrets.csv'"),
    (["duckdb"], "SELECT * FROM read_csv('x')"),
]


def test_one_plain_query_is_a_read():
    found = {(dialect, text): examine(text, dialect).objection for dialects, text in READS for dialect in dialects}
    assert {key: why for key, why in found.items() if why} == {}


def test_anything_else_asks():
    passed = [(each, text) for dialects, text in ASKS for each in dialects if not examine(text, each).objection]
    assert passed == []


@pytest.mark.parametrize(
    ("text", "dialect", "sample"),
    [
        (
            "UPDATE t AS x SET a = 1 WHERE x.b < 3",
            "postgres",
            "SELECT *, 1 AS new_0_ FROM t AS x WHERE x.b < 3 LIMIT 5",
        ),
        ("UPDATE t SET a = nextval('s'), b = DEFAULT", "postgres", "SELECT * FROM t LIMIT 5"),
        ("DELETE FROM t", "tsql", "SELECT TOP 5 * FROM t"),
        ("DELETE FROM t WHERE tidy_up(a)", "postgres", None),
        ("DELETE FROM t USING u WHERE t.a = u.a", "postgres", None),
        ("DELETE FROM t LIMIT 1", "mysql", None),
        ("UPDATE t SET a = 1; DROP TABLE t", "sqlite", None),
    ],
)
def test_only_a_simple_write_has_a_query_for_its_rows(text, dialect, sample):
    matching = examine(text, dialect).matching
    assert (matching and matching.sample) == sample


PIECES = ["'", '"', "`", "[", "]", "--", "/*", "*/", "\n", "\\", ";", " ", ",", "a", "(", ")", "; DELETE FROM t;"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), min_size=25, max_size=25))
def test_what_is_called_a_read_changes_nothing_in_a_real_database(tails):
    with sqlite3.connect(":memory:") as database:
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1)")
        for text in (f"SELECT 1 {tail}" for tail in tails):
            if examine(text, "sqlite").objection is None:
                try:
                    database.executescript(text)
                except sqlite3.Error:
                    continue
        assert database.execute("SELECT * FROM t").fetchall() == [(1,)]
