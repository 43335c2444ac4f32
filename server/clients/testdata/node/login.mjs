import { readFileSync } from "node:fs";
import pg from "pg";

const [host, port, certificate] = process.argv.slice(2);
const clientWith = (password) =>
  new pg.Client({ host, port, database: "postgres", user: "ann", password, ssl: { host, ca: readFileSync(certificate) }, enableChannelBinding: true });

const client = clientWith("sésame");
await client.connect();
const { rows } = await client.query("SELECT current_user, version FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
console.log("node", rows[0].current_user, rows[0].version);
await client.end();
await clientWith("barley").connect().catch((e) => console.log(e.code === "28P01" ? "refused" : e));
