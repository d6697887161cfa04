CREATE TABLE customers (
    id INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    email VARCHAR(120) NOT NULL,
    full_name VARCHAR(80) NOT NULL,
    joined_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE KEY by_email (email)
);

CREATE TABLE categories (
    id INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    parent_id INT NULL,
    name VARCHAR(60) NOT NULL,
    FOREIGN KEY (parent_id) REFERENCES categories (id)
);

CREATE TABLE books (
    id INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    isbn CHAR(13) NOT NULL UNIQUE,
    category_id INT NOT NULL,
    title VARCHAR(160) NOT NULL,
    binding ENUM('paperback', 'hardcover', 'ebook') NOT NULL,
    price DECIMAL(7, 2) NOT NULL CHECK (price > 0),
    stock INT NOT NULL,
    KEY by_category (category_id, price),
    FOREIGN KEY (category_id) REFERENCES categories (id)
);
