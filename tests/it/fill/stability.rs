//! Both sides of a gate get the same values.

use super::{Server, tables};

const BASE: &str = "CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(80), email VARCHAR(80) NOT NULL,
        age SMALLINT, balance DECIMAL(10,2), joined TIMESTAMP NULL, bio VARCHAR(255), photo BLOB, level TINYINT);
    CREATE TABLE orders (id INT PRIMARY KEY, user_id INT NOT NULL, buyer INT NOT NULL, slot TINYINT NOT NULL,
        code VARCHAR(30), total INT, FOREIGN KEY (buyer) REFERENCES users (id));";

const PULL_REQUEST: &str = "ALTER TABLE users ADD phone VARCHAR(20) UNIQUE AFTER id, ADD UNIQUE (email),
        ADD UNIQUE (name(4)), ADD INDEX (age), MODIFY name VARCHAR(255), MODIFY age BIGINT,
        MODIFY balance DECIMAL(14,2), MODIFY joined DATETIME, MODIFY bio TEXT, MODIFY photo LONGBLOB,
        ADD CHECK (balance >= 0), DROP level;
    CREATE TABLE aisles (id INT PRIMARY KEY);
    ALTER TABLE orders ADD aisle INT FIRST, ADD FOREIGN KEY (aisle) REFERENCES aisles (id),
        ADD FOREIGN KEY (user_id) REFERENCES users (id), ADD UNIQUE (buyer, slot), ADD UNIQUE (total, code),
        MODIFY id BIGINT UNSIGNED AUTO_INCREMENT";

pub fn a_pull_request_changes_no_other_value(server: Server) {
    let fill = || tables(&[("users", 300), ("orders", 2000)]);
    let mut base = server.database("base", BASE);
    base.fill(fill());
    let mut changed = server.database("changed", &format!("{BASE} {PULL_REQUEST}"));
    changed.fill(fill().table("aisles", 10));
    let mut reseeded = server.database("reseeded", BASE);
    reseeded.fill(fill().seed(1));

    // The base has users with one slot twice, so one of those two columns has to change.
    base.assert("orders", "COUNT(DISTINCT buyer, slot) < 2000");
    for (table, differing) in [("users", "level"), ("orders", "slot")] {
        let before = base.checksums(table, "id");
        let others = |db: &mut super::Database| {
            let after = db.checksums(table, "id");
            let columns = before
                .iter()
                .filter(|(name, sum)| after.get(*name) != Some(sum));
            Vec::from_iter(columns.map(|(name, _)| name.as_str()))
        };
        assert_eq!(others(&mut changed), [differing]);
        assert_eq!(others(&mut reseeded).len(), before.len() - 1);
    }
}
