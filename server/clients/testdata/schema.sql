CREATE SCHEMA shop;
COMMENT ON SCHEMA shop IS 'What is sold';
CREATE ROLE analyst LOGIN CONNECTION LIMIT 5;
CREATE ROLE readers;
GRANT readers TO analyst;

CREATE SEQUENCE shop.tickets AS integer START 100 INCREMENT 5 MAXVALUE 100000 CYCLE;

CREATE TABLE customers (
    id serial PRIMARY KEY,
    name varchar(40) NOT NULL,
    email text UNIQUE,
    country char(2) DEFAULT 'NL',
    tier varchar(10) DEFAULT 'basic' CHECK (tier IN ('basic', 'gold')),
    balance numeric(12,2) DEFAULT 0 CHECK (balance >= -100 AND balance < 1e6),
    active boolean NOT NULL DEFAULT true,
    joined date DEFAULT current_date,
    seen timestamptz DEFAULT now(),
    tags text[] DEFAULT '{}',
    profile jsonb
);
COMMENT ON TABLE customers IS 'People who buy';
COMMENT ON COLUMN customers.email IS 'It''s optional';
CREATE INDEX ON customers (lower(name));
CREATE INDEX customers_active ON customers (joined DESC, name NULLS FIRST) INCLUDE (email) WHERE active AND balance > 0;
COMMENT ON INDEX customers_active IS 'For the dashboard';

CREATE TABLE shop.orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer integer NOT NULL REFERENCES customers ON DELETE CASCADE,
    ticket integer DEFAULT nextval('shop.tickets'),
    obsolete text,
    placed timestamp(3) NOT NULL DEFAULT '2024-01-01',
    price numeric(10,2) CONSTRAINT sane_price CHECK (price BETWEEN 0.5 AND 1000),
    quantity smallint DEFAULT 1,
    total numeric GENERATED ALWAYS AS (price * quantity) STORED,
    UNIQUE (customer, placed)
);
ALTER TABLE shop.orders DROP COLUMN obsolete;
COMMENT ON CONSTRAINT sane_price ON shop.orders IS 'Not free';
CREATE INDEX orders_double ON shop.orders ((quantity * 2), ticket);
CREATE INDEX orders_hash ON shop.orders USING hash (ticket);

CREATE TABLE "Odd Name" (
    "Key" uuid,
    "select" integer DEFAULT -1,
    customer integer,
    placed timestamp(3),
    ratio real,
    weight double precision DEFAULT 1.5,
    raw bytea,
    doc json,
    wait interval DEFAULT '1 day',
    at time,
    grid integer[],
    PRIMARY KEY ("Key", "select"),
    FOREIGN KEY (customer, placed) REFERENCES shop.orders (customer, placed) ON UPDATE SET NULL DEFERRABLE INITIALLY DEFERRED
);

CREATE VIEW active_customers AS SELECT * FROM customers WHERE active AND name LIKE 'A%';
COMMENT ON VIEW active_customers IS 'Those we write to';

CREATE VIEW shop.revenue (who, orders, revenue, size) AS
    SELECT c.name, count(*), coalesce(sum(total), 0), CASE WHEN count(*) > 10 THEN 'big' ELSE 'small' END
    FROM customers c LEFT JOIN shop.orders o ON o.customer = c.id
    WHERE country <> 'XX' AND (tier = 'gold' OR balance + 1 > 2 * (balance - 3))
    GROUP BY 1 HAVING max(placed) > '2020-01-01' ORDER BY 3 DESC, name LIMIT 10;

CREATE VIEW ranked AS
    WITH recent AS (SELECT customer, price FROM shop.orders WHERE extract(year FROM placed) >= 2024)
    SELECT customer, rank() OVER (PARTITION BY customer ORDER BY price DESC) AS place,
        (SELECT max(price) FROM recent) AS top, price::integer AS whole
    FROM recent WHERE EXISTS (SELECT 1 FROM active_customers a WHERE a.id = recent.customer)
    UNION ALL
    SELECT g, 0, NULL, 1 FROM generate_series(1, 3) g;

CREATE MATERIALIZED VIEW shop.countries AS SELECT country, count(*) AS customers FROM customers GROUP BY country;
CREATE UNIQUE INDEX ON shop.countries (country);

GRANT USAGE ON SCHEMA shop TO readers;
GRANT SELECT ON customers, shop.revenue TO readers;
GRANT INSERT, UPDATE ON shop.orders TO analyst WITH GRANT OPTION;

INSERT INTO customers (name, email, joined, seen, tags, profile) VALUES
    ('Ada', 'ada@example.com', '2024-01-02', '2024-01-02 03:04:05+00', '{a,"b c"}', '{"likes": [1, 2]}'),
    (E'Tab\tand\nline', NULL, '2024-02-03', NULL, NULL, NULL);
INSERT INTO shop.orders (customer, placed, price, quantity) VALUES (1, '2024-03-01 12:00', 9.99, 3), (2, DEFAULT, 100, DEFAULT);
INSERT INTO "Odd Name" ("Key", customer, placed, raw, grid)
    VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 1, '2024-03-01 12:00', '\x00ff', '{{1,2},{3,4}}');
REFRESH MATERIALIZED VIEW shop.countries;
