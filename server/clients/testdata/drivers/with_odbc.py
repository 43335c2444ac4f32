import datetime, decimal, sys

import pyodbc

host, port, name = sys.argv[1:]
source = f"Driver=PostgreSQL Unicode;Server={host};Port={port};Database={name};Uid=postgres;CommLog=0"

for options in "", ";UseDeclareFetch=1;Fetch=100", ";UseServerSidePrepare=0":
    conn = pyodbc.connect(source + options)
    cur = conn.cursor()
    print(cur.execute("SELECT * FROM kinds ORDER BY whole").fetchall(), cur.description)
    cur.executemany("INSERT INTO notes (body, day, price) VALUES (?, ?, ?)",
                    [("é", datetime.date(2024, 1, 1), decimal.Decimal("1.50")), (None, None, None)])
    try:
        cur.execute("SELECT 1 / (n - 1) FROM numbers").fetchall()
    except pyodbc.Error as e:
        # The driver goes back to a savepoint of its own, so the transaction lives.
        print(e.args[0])
    print(cur.execute("SELECT n FROM numbers WHERE n > ? ORDER BY n", 10).fetchone())
    conn.commit()
    print(sum(n for n, in cur))
    print(cur.execute("SELECT body, day, price FROM notes ORDER BY id").fetchall())
    conn.close()

cur = pyodbc.connect(source).cursor()
print([row[1:4] for row in cur.tables(schema="public")])
print([row[2:11] for row in cur.columns("kinds")])
print([row[1:] for row in cur.primaryKeys("notes")])
print([row[1:9] for row in cur.statistics("notes")])
