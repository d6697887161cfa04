CREATE TABLE orders (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    customer_id INT NOT NULL,
    status ENUM('placed', 'shipped', 'returned') NOT NULL DEFAULT 'placed',
    placed_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    KEY by_customer (customer_id, placed_at),
    FOREIGN KEY (customer_id) REFERENCES customers (id)
);

CREATE TABLE order_items (
    order_id BIGINT NOT NULL,
    line TINYINT NOT NULL,
    book_id INT NOT NULL,
    quantity SMALLINT NOT NULL,
    price DECIMAL(7, 2) NOT NULL,
    total DECIMAL(12, 2) AS (quantity * price) STORED,
    PRIMARY KEY (order_id, line),
    FOREIGN KEY (order_id) REFERENCES orders (id),
    FOREIGN KEY (book_id) REFERENCES books (id)
);
