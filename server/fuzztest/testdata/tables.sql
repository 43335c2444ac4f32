-- The tables that sqlsmith queries. $DIR is a folder for files.
CREATE TABLE kinds (
    id int PRIMARY KEY, b bool, i2 int2, i4 int4, i8 int8, f4 float4, f8 float8, n numeric(12,3), wide numeric(38,10),
    t text, v varchar(10), c char(5), nm name, bin bytea, u uuid, d date, tm time, ts timestamp, tz timestamptz,
    iv interval, j json, jb jsonb, ia int4[], ta text[], o oid, ttz timetz, ch "char", free numeric, na numeric[]);
INSERT INTO kinds
SELECT g, g % 2 = 0, g % 5, g * 7 % 11, g * 1000000007::int8, g / 3.0, g / 7.0, g / 8.0, g * 1e20 / 3,
    'text ' || g % 4, 'é' || g, g % 3, 'name' || g, sha256(g::text::bytea), md5(g::text)::uuid, date '2024-02-25' + g,
    time '23:00' + g * interval '7 min', timestamp '2024-03-09' + g * interval '5 h', timestamptz '1969-12-31' + g * interval '3 h',
    g * interval '1 mon 1 day 1 s', json_build_object('a', g, 'b', ARRAY[g, NULL]), jsonb_build_array(g, 'x', '{"a": {}}'::jsonb),
    ARRAY[g, NULL, 3], ARRAY['a', g::text], g, '10:00+02', 'x', g / 3.0, ARRAY[g, 1.50]
FROM generate_series(1, 20) g;
INSERT INTO kinds (id) VALUES (21), (22);
INSERT INTO kinds VALUES
    (23, false, -32768, -2147483648, -9223372036854775808, '-inf', '-inf', -999999999.999, -1e27, '', '', '', '', '',
     '00000000-0000-0000-0000-000000000000', '-infinity', '00:00', '-infinity', '-infinity', '0', 'null', '{}', '{}', '{}',
     0, '00:00+15:59', '', '-inf', '{}'),
    (24, true, 32767, 2147483647, 9223372036854775807, 'nan', 'nan', 999999999.999, 1e27, '%_\', '日本語', 'a b', 'pg_class', '\x00ff',
     'ffffffff-ffff-ffff-ffff-ffffffffffff', 'infinity', '23:59:59.999999', 'infinity', 'infinity', '100000 years', '[[], ""]', '1e100',
     '{NULL}', '{"",NULL}', 4294967295, '24:00-15:59', '\377', 'nan', '{nan}'),
    (25, true, 0, 0, 0, '-0', 1e308, 0, 0, 'year', 'UTC', '1', 'public', 'a', NULL, '0001-01-01 BC', '12:00', '0001-01-01',
     '9999-12-31', '1 ms', '"a"', '[1, [2]]', '{0}', '{a,b}', 1259, '12:00+00', '0', 1e-100, '{1e100}');
CREATE INDEX ON kinds (t, i4);
CREATE UNIQUE INDEX ON kinds (u);
COPY (SELECT id, b, i2, i4, i8, f4, f8, n, wide, t, v, c, nm, bin, u, d, tm, ts, tz, iv, j, jb, ia, ta, o FROM kinds)
    TO '$DIR/kinds.parquet' (FORMAT parquet);
CREATE FOREIGN TABLE kinds_file () SERVER parquet OPTIONS (path '$DIR/kinds.parquet');
CREATE TABLE shops (id serial PRIMARY KEY, name text NOT NULL UNIQUE, opened date DEFAULT current_date, rent numeric CHECK (rent >= 0));
INSERT INTO shops (name, rent) SELECT 'shop ' || g, g * 10.5 FROM generate_series(0, 9) g;
CREATE TABLE sales (id int8 PRIMARY KEY, shop int REFERENCES shops ON DELETE CASCADE ON UPDATE SET NULL, region text, amount numeric(10,2), at timestamp);
INSERT INTO sales SELECT g, nullif(g % 11, 0), 'r' || g % 3, g * 37 % 1000 / 10.0, timestamp '2025-01-01' + g * interval '1 h'
FROM generate_series(1, 300) g;
-- This moves the rows into a segment, and the changes that follow lie over it.
CLUSTER sales USING sales_pkey;
DELETE FROM sales WHERE id % 17 = 0;
UPDATE sales SET amount = NULL WHERE id % 13 = 0;
ANALYZE sales;
COPY sales TO '$DIR/sales/' (FORMAT parquet, PARTITION_BY (region));
CREATE FOREIGN TABLE sales_files () SERVER parquet OPTIONS (path '$DIR/sales/');
CREATE TABLE nothing (a int, b text);
CREATE VIEW totals AS SELECT s.name, count(*) AS sales, sum(amount) AS amount, max(at) AS latest
FROM shops s LEFT JOIN sales_files f ON f.shop = s.id GROUP BY s.name;
