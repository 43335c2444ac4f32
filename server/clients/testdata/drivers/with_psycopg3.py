import datetime, decimal, sys, uuid

import psycopg
from psycopg.types.json import Jsonb

host, port, name = sys.argv[1:]
conn = psycopg.connect(host=host, port=port, dbname=name, user="postgres")

for binary in False, True:
    print(conn.execute("SELECT * FROM kinds ORDER BY whole", binary=binary).fetchall())
    for value in (1, 2**40, 10**30, 1.5, decimal.Decimal("-0.010"), True, b"\0", datetime.date(1, 1, 1), datetime.time(1, 2),
                  datetime.timedelta(-1, 5), uuid.UUID(int=7), [1, None], Jsonb({"a": 1})):
        print(repr(conn.execute("SELECT %s", [value], binary=binary).fetchone()))
# The sixth run prepares the statement.
print([conn.execute("SELECT sum(n) FROM numbers WHERE n <= %s AND %s <> ''", [i, "x"]).fetchone() for i in range(10)])

with conn.pipeline():
    cur = conn.cursor()
    cur.executemany("INSERT INTO notes (body, price) VALUES (%s, %s)", [("a", 1), ("b", 2.5)])
with conn.transaction():
    try:
        with conn.transaction():
            conn.execute("INSERT INTO notes (id) VALUES (%s)", [1])
    except psycopg.errors.UniqueViolation as e:
        print(e.diag.message_primary, e.diag.message_detail, e.diag.constraint_name, e.diag.table_name)
with cur.copy("COPY notes (body, day) FROM STDIN (FORMAT binary)") as copy:
    copy.set_types(["text", "date"])
    copy.write_row(("c", datetime.date(2024, 1, 1)))
with cur.copy("COPY (SELECT body, day, price FROM notes ORDER BY id) TO STDOUT") as copy:
    print(list(copy.rows()))

with conn.cursor("c") as server:
    server.execute("SELECT n FROM numbers WHERE n > %s ORDER BY n", [4000])
    print(server.fetchmany(2), sum(n for n, in server))
conn.rollback()
conn.execute("SET TIME ZONE 'Asia/Tokyo'")
print(conn.execute("SELECT instant FROM kinds WHERE whole = 2").fetchone())
