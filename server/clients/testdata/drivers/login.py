import asyncio, ssl, sys

import asyncpg, psycopg, psycopg2, pyodbc

host, port, certificate = sys.argv[1:]
QUERY = "SELECT current_user || ' ' || version FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


def ask(conn):
    cur = conn.cursor()
    cur.execute(QUERY)
    return cur.fetchone()[0]


def with_libpq(module):
    return lambda password: ask(module.connect(
        host=host, port=port, dbname="postgres", user="ann", password=password,
        sslmode="verify-full", sslrootcert=certificate, channel_binding="require"))


async def with_asyncpg(password):
    conn = await asyncpg.connect(
        host=host, port=port, database="postgres", user="ann", password=password, ssl=ssl.create_default_context(cafile=certificate))
    return await conn.fetchval(QUERY)


def with_odbc(password):
    return ask(pyodbc.connect(
        f"Driver=PostgreSQL Unicode;Server={host};Port={port};Database=postgres;Uid=ann;Pwd={password};SSLmode=require;CommLog=0"))


for name, attempt in (("psycopg2", with_libpq(psycopg2)), ("psycopg3", with_libpq(psycopg)),
                      ("asyncpg", lambda password: asyncio.run(with_asyncpg(password))), ("odbc", with_odbc)):
    print(name, attempt("sésame"))
    try:
        attempt("barley")
    except Exception as e:
        print("refused" if "password authentication failed" in str(e) else e)
