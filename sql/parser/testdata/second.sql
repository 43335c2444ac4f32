-- Statements that the first route must leave alone, one a line.
-- Its parser would change these.
select +1
select a is unknown
select a is not distinct from null
select a is true
select a isnull
select a is nan
select position('a' in b)
select session_user
select U&'a'
select a | b & c, a << 1, ~a + 1
select a::json
select a::char
select "A" from t
select e'\n', x'1f', b'1', n'a'
select 0x1f, 1_000
select substring(a for 2)
select substring(a for 2 from 1)
select a like b escape c
select experimental_relocate testing_relocate
select a from t group by rollup (a), cube (b)
select operator(a)
select f(a) within group (order by b)
select f(a) over ()
select * from only t
select * from t *
select * from (select 1)
select a from t offset $1 limit 1
select aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
select É
select a!=-1
select 4 // 2
insert into t values (1) on conflict do nothing
insert into t values (1) returning nothing
create table t (a int)
select 1; commit
-- PostgreSQL refuses these, and the first route's parser does not.
select a in (1,)
select a in ()
select (1,)
select ()
select 1a
select 1from t
select extract(year, d)
select extract(path from d)
select a:::int
select ((1, 2) as a, b)
select * from a inner hash join b on true
select * from t@i
select * from nulls first
select * from t binary
select 1 from t order by index t@i
(select 1 order by 1) order by 1
(select 1 limit 1) limit 1
with a as (select 1) (with b as (select 1) select 1)
update t set a = 1 limit 1
delete from t order by a
upsert into t values (1)
