import asyncio, datetime, decimal, sys

import asyncpg

host, port, name = sys.argv[1:]


async def main():
    # Each release of a connection resets it.
    pool = await asyncpg.create_pool(host=host, port=port, database=name, user="postgres", min_size=1, max_size=1)
    async with pool.acquire() as conn:
        print(await conn.fetch("SELECT * FROM kinds ORDER BY whole"))
        print(await conn.fetchval("SELECT count(*) FROM numbers WHERE n = ANY ($1)", [1, 2, -1]))
        statement = await conn.prepare("SELECT price + $1 FROM kinds WHERE day < $2 AND label LIKE $3")
        print([t.name for t in statement.get_parameters()], [a.type.name for a in statement.get_attributes()])
        await conn.executemany("INSERT INTO notes (body, price) VALUES ($1, $2)", [("a", decimal.Decimal("1.005")), ("b", None)])
        print(await conn.copy_records_to_table("notes", columns=["body", "day"], records=[("c", datetime.date(2024, 1, 1))]))
        async with conn.transaction(isolation="repeatable_read", readonly=True):
            print(sum([row["n"] async for row in conn.cursor("SELECT n FROM numbers WHERE n > $1", 10, prefetch=700)]))
    print(await pool.fetch("SELECT * FROM notes ORDER BY id"))
    try:
        await pool.execute("SELECT pg_sleep(60)", timeout=0.3)
    except asyncio.TimeoutError:
        print("timeout", await pool.fetchval("SELECT 1"))
    await pool.close()


asyncio.run(main())
