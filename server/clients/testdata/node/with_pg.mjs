import pg from "pg";
import Cursor from "pg-cursor";

const [host, port, database] = process.argv.slice(2);
const client = new pg.Client({ host, port, database, user: "postgres", statement_timeout: 2000 });
await client.connect();
const show = async (...query) => {
  const { command, rowCount, rows } = await client.query(...query).catch((e) => ({ command: e.code, rows: e.position }));
  console.log(command, rowCount, JSON.stringify(rows));
};

await show("SELECT * FROM kinds ORDER BY whole");
await show("SELECT n FROM numbers WHERE n = ANY ($1) ORDER BY n LIMIT $2", [[3, 1, 2], 2]);
await show("SELECT whole FROM kinds WHERE instant < $1 AND doc @> $2 AND raw = $3", [new Date(2e12), { a: [1] }, Buffer.from([0, 255])]);
for (const body of ["a", null]) {
  await show({ name: "insert", text: "INSERT INTO notes (body, price) VALUES ($1, $2) RETURNING *", values: [body, 1.5] });
}
await show("SELECT 'é', missing FROM notes");
await show("SELECT pg_sleep(60)");

const cursor = client.query(new Cursor("SELECT n FROM numbers WHERE n > $1 ORDER BY n", [10]));
console.log(await cursor.read(2), (await cursor.read(3000)).at(-1));
await cursor.close();
await show("");
await client.end();
