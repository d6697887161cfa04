CREATE TABLE reviews (
    book_id INT NOT NULL,
    customer_id INT NOT NULL,
    stars TINYINT NOT NULL CHECK (stars BETWEEN 1 AND 5),
    body TEXT NULL,
    PRIMARY KEY (book_id, customer_id),
    FOREIGN KEY (book_id) REFERENCES books (id),
    FOREIGN KEY (customer_id) REFERENCES customers (id)
);
