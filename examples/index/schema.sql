CREATE TABLE orders (
    id INT NOT NULL PRIMARY KEY,
    customer_id INT NOT NULL,
    total_cents INT NOT NULL
);

-- Five orders for each customer.
INSERT INTO orders (id, customer_id, total_cents)
WITH RECURSIVE numbers (n) AS (
    SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5 * ${keys}
)
SELECT n, n % ${keys} + 1, n * 37 % 10000 FROM numbers;

CREATE INDEX orders_by_customer ON orders (customer_id);
