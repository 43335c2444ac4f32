CREATE TABLE kinds (
	small smallint, whole integer PRIMARY KEY, big bigint, ratio double precision, price numeric(10, 2), flag boolean,
	label varchar(20), raw bytea, day date, moment timestamp, instant timestamptz, span interval, key uuid, doc jsonb, list bigint[]
);
INSERT INTO kinds VALUES
	(1, 2, 3000000000, 0.1, 12.50, true, 'it''s 日本', '\x00ff', '2024-02-29', '2024-02-29 01:02:03.004', '2024-02-29 01:02:03+02',
		'3 days 04:05:06', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1, null]}', '{1,2}');
INSERT INTO kinds (whole) VALUES (3);
CREATE TABLE numbers AS SELECT n FROM generate_series(1, 5000) n;
CREATE TABLE notes (id serial PRIMARY KEY, body text, day date, price numeric(10, 2));
