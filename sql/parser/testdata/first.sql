-- Statements that the first route must take, one a line.
select 1
SELECT ALL a, B, t.c, s.t.d, t.*, * FROM S.T
select a x, b as y, c as year, name, value, status, type, key, data, date, text from users
select distinct a, b from db.public.t
select distinct on (a, b) a from t order by a, b desc, c asc
select 0, 007, 2147483647, 2147483648, -2147483648, 0099999999999, 1.50, .5, 5., 1e5, 1E-5, 1.e+5
select -1, - -1, -(1), -(-(1.5)), -0, -0.0, -a, - - a, -1::int, -(1)::int, 1 - -1, 1*-1, a<-1, a=-1, a<>-1
select '', 'it''s', '\', 'a\n', 'é€', '--', '/*', ';', true, false, null, $1, $02
select 1 + 2 * 3 - 4 / 5, (1 + 2) * 3, a = b, a <> b, a != b, a < b, a <= b, a > b, a >= b
select a and b and c, (a and b) and c, a and (b and c), a or b and not c or d, ((a or b)) or c, not not a
select a is null, a is not null, a = b is null, not a is null, a is null is null, a is null = b
select a in (1), a not in (1, 2), a in (select 1), a not in ((select 1)), (a, b) in ((1, 2), (3, 4)), a in (values (1))
select a between 1 and 2 and b, a not between b + 1 and c * 2 or d, a between 1 < 2 and 3
select a like 'x%', a not like b, a ilike 'x', a not ilike 'x' = true
select case when a then 1 end, case a when 1 then 2 when 3 then 4 else 5 end + 1
select count(*), count(distinct a), sum(all a), now(), pg_catalog.abs(-1), f(t.*), date(a)
select coalesce(a, b, 1), nullif(a, 0), extract(year from d), extract(EPOCH from d)
select substring(a from 1 for 2), substring(a from 2), substring(a, 1, 2), substring(a, 1)
select a::int, a::integer, a::int4, a::smallint, a::bigint, a::int8, a::real, a::double precision, a::float8
select a::numeric, a::numeric(10), a::decimal(10, 0), a::numeric(15, 2), a::varchar, a::varchar(5), a::text::date
select a::boolean, a::bool, a::timestamp, a::timestamptz, a::interval, a::bpchar, a::jsonb, a::uuid, a::bytea
select cast(a as int), CAST('1995-01-01' AS date), cast(null as decimal(3, 1)), date '2000-01-01', timestamp '2000-01-01'
select interval '1 day', interval '1' year, interval '2' month, interval '3' day, interval '4' hour, interval '5' minute, interval '6' second
select exists (select 1), not exists (select 1), (select 1), ((select 1)) + 1, ((select 1) union (select 2))
select a, sum(b) from t where c group by a, 2 having sum(b) > 0 order by 1 limit 10 offset $1
select a from t offset 1
select * from a, b x, c as y (p, q), (select 1) s, (values (1, 2), (3, 4)) as v (m, n)
select * from a join b on x inner join c using (p, q) left join d on y right outer join e on z full join f on w
select * from a cross join b natural join c natural left outer join d
select * from a join b join c on x on y, (a join b on x) j, ((a cross join b) cross join c)
select * from read_parquet('x.parquet'), generate_series(1, 3) g (n)
select 1 union select 2 union all select 3 intersect select 4 except distinct select 5 order by 1 limit 1
(select 1 order by 1 limit 1) union (select 2) order by 1
((select 1 order by 1)) limit 1
(select 1 limit 1) order by 1
values (1, 'a'), (2, 'b') order by 1
with a as (select 1), b (x, y) as (values (1, 2)) select * from a, b
with recursive r (n) as (select 1 union all select n + 1 from r where n < 5) (select n from r)
with d as (delete from t returning *) insert into u select * from d
insert into t values (1, 'a', null, default), ($1, $2, -3, 4.5)
INSERT INTO s.t AS x (a, b) VALUES (1, 2) RETURNING a, b AS c, *
insert into t (select 1)
insert into t default values
update t set a = a + 1, b = default where id = $1
update t x set a = u.a from u join v on true where x.id = u.id returning x.*
delete from t
delete from t as x where a in (select a from u) returning 1
select /* a /* nested */ comment */ 1 -- and another
select 1; ; select 2;
