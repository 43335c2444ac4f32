CREATE TABLE t (a int, b bigint, s text);
CREATE TABLE u (a int, c numeric(10,2), v varchar(5));
CREATE TABLE w (a bigint, c numeric(12,4), v varchar(9));
CREATE TABLE kinds (
	i2 smallint, f4 real, f8 float8, ch char(3), ok bool, d date, ts timestamp(3), tz timestamptz,
	iv interval, j json, jb jsonb, ints int[], names varchar(4)[]
);
CREATE TABLE hits ("WatchID" bigint, "URL" text, "Twin" int, "TWIN" int, "Exact" int, exact text);
