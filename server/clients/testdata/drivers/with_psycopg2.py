import datetime, decimal, io, sys, threading

import psycopg2, psycopg2.extras

host, port, name = sys.argv[1:]
conn = psycopg2.connect(host=host, port=port, dbname=name, user="postgres")
cur = conn.cursor()

cur.execute("SELECT * FROM kinds ORDER BY whole")
print([tuple(column) for column in cur.description])
for row in cur:
    print([bytes(v) if isinstance(v, memoryview) else v for v in row])
cur.execute("SELECT %s, %s, %s, %s, %s, %s", (
    [1, 2], datetime.timedelta(days=1), decimal.Decimal("NaN"), float("inf"), "a\\b'c", datetime.datetime(2024, 1, 1)))
print(cur.fetchone())

rows = [("a", datetime.date(2024, 1, 1), decimal.Decimal("1.5")), (None, None, None)]
psycopg2.extras.execute_batch(cur, "INSERT INTO notes (body, day, price) VALUES (%s, %s, %s)", rows)
print(psycopg2.extras.execute_values(cur, "INSERT INTO notes (body, day, price) VALUES %s RETURNING id", rows, fetch=True))
cur.copy_from(io.StringIO("b|\\N\n"), "notes", sep="|", columns=("body", "day"))
conn.commit()
cur.copy_expert("COPY (SELECT * FROM notes ORDER BY id) TO STDOUT WITH CSV HEADER", sys.stdout)

with conn.cursor("held", withhold=True, scrollable=True) as held:
    held.execute("SELECT n FROM numbers WHERE n > %s ORDER BY n", (10,))
    print(held.fetchmany(2))
    conn.commit()
    cur.execute("DELETE FROM numbers")
    held.scroll(3000)
    held.scroll(-2)
    print(held.fetchone(), sum(n for n, in held))
conn.rollback()

conn.set_session(isolation_level="REPEATABLE READ", readonly=True)
try:
    cur.execute("DELETE FROM notes")
except psycopg2.Error as e:
    print(e.pgcode)
conn.reset()

done = threading.Event()


def cancel():
    while not done.wait(0.2):
        conn.cancel()


threading.Thread(target=cancel).start()
try:
    cur.execute("SELECT pg_sleep(60)")
except psycopg2.errors.QueryCanceled as e:
    print(e.pgcode)
finally:
    done.set()
