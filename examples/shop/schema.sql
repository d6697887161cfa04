CREATE TABLE customers (
    id INT NOT NULL PRIMARY KEY,
    email VARCHAR(80) NOT NULL,
    full_name VARCHAR(80) NOT NULL,
    country CHAR(2) NOT NULL,
    UNIQUE KEY by_email (email)
);

CREATE TABLE products (
    id INT NOT NULL PRIMARY KEY,
    category_id INT NOT NULL,
    title VARCHAR(80) NOT NULL,
    price_cents INT NOT NULL,
    stock INT NOT NULL,
    KEY by_category (category_id, price_cents)
);

CREATE TABLE orders (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    customer_id INT NOT NULL,
    status ENUM('placed', 'shipped', 'returned') NOT NULL DEFAULT 'placed',
    placed_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    KEY by_customer (customer_id, placed_at)
);

CREATE TABLE order_items (
    order_id BIGINT NOT NULL,
    line TINYINT NOT NULL,
    product_id INT NOT NULL,
    quantity SMALLINT NOT NULL,
    price_cents INT NOT NULL,
    PRIMARY KEY (order_id, line)
);

CREATE TABLE reviews (
    id INT NOT NULL PRIMARY KEY,
    product_id INT NOT NULL,
    stars TINYINT NOT NULL
);

-- The seed: a customer for each key, with three orders of two items, and 2,000 products in 20
-- categories. It draws nothing at random, so both sides of a gate get the same rows.

INSERT INTO customers
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${keys})
SELECT n, CONCAT('customer', n, '@example.com'), CONCAT('Customer ', n), ELT(n % 4 + 1, 'DE', 'FR', 'JP', 'US')
FROM numbers;

INSERT INTO products
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2000)
SELECT n, n % 20 + 1, CONCAT('Product ', n), 199 + n * 37 % 20000, 1000000 FROM numbers;

INSERT INTO orders
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3 * ${keys})
SELECT n, n % ${keys} + 1, 'shipped', TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n MINUTE FROM numbers;

INSERT INTO order_items
SELECT o.id, l.line, p.id, o.id % 3 + 1, p.price_cents
FROM orders o
JOIN (SELECT 1 AS line UNION ALL SELECT 2) l
JOIN products p ON p.id = (o.id * 7 + l.line * 131) % 2000 + 1
ORDER BY o.id, l.line;

INSERT INTO reviews SELECT id, id, id % 5 + 1 FROM products;
