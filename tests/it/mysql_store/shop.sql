-- A schema with one of everything that a dump has to write in a special way.
CREATE TABLE items (
    id INT PRIMARY KEY,
    tag BINARY(4),
    picture BLOB,
    flags BIT(8),
    name VARCHAR(40) COMMENT 'semi;colon, café',
    changes INT NOT NULL DEFAULT 0
) CHARACTER SET utf8mb4;
INSERT INTO items (id, tag, picture, flags, name) VALUES
    (1, X'FFFE0027', X'5C0D0A1A22803B00', b'10100111', 'it''s; \'größe\' 🙂'),
    (2, X'C3282F2A', X'2D2D20C0', b'0', 'two
lines -- and no comment'),
    (3, NULL, '', NULL, CONCAT('$', '{prefix} /* $', '{keys}'));  # nor this; one
CREATE TABLE sales (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES items (id));
INSERT INTO sales VALUES (1, 1), (2, 3);
CREATE VIEW sold AS SELECT name, 'sold' AS state FROM items JOIN sales ON item = items.id;

DELIMITER $$
CREATE TRIGGER counted BEFORE UPDATE ON items FOR EACH ROW
BEGIN
    SET NEW.changes = OLD.changes + 1;
END$$
CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC
BEGIN
    DECLARE result INT;
    SET result = 2 * n;
    RETURN result;
END $$
delimiter //
CREATE PROCEDURE touch(wanted INT)
BEGIN
    UPDATE items SET name = name WHERE id = wanted;
    SELECT ';//';
END//
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 00:00:00'
DO BEGIN
    DELETE FROM sales;
END//
DELIMITER ;
CALL touch(twice(1))
