//! Schemas in the manner of well-known frameworks, with nothing given but the numbers of rows.

use super::{Server, tables};

pub(super) fn schemas_that_frameworks_write_are_filled(server: Server) {
    let filled = |name, sql: &str, rows: &[(&str, u64)]| {
        let mut db = server.database(name, "DO 0");
        // MariaDB has no index on an expression.
        let is_known = |line: &&str| !(db.is_mariadb && line.contains("((lower("));
        let sql = Vec::from_iter(sql.lines().filter(is_known)).join("\n");
        db.run(&sql);
        db.fill(tables(rows));
        db
    };

    #[rustfmt::skip]
    let rows = [
        ("users", 500), ("articles", 900), ("tags", 30), ("taggings", 2000), ("articles_tags", 2000),
        ("schema_migrations", 5),
    ];
    let mut db = filled("rails", include_str!("projects/rails.sql"), &rows);
    db.assert("articles JOIN users u ON u.id = user_id", "COUNT(*) = 900");
    db.assert(
        "articles_tags JOIN tags t ON t.id = tag_id",
        "COUNT(*) = 2000",
    );
    db.assert("users", "AVG(deleted_at IS NULL) > 0.9");

    #[rustfmt::skip]
    let rows = [
        ("app_user", 500), ("app_profile", 400), ("app_user_friends", 3000), ("app_session", 100),
        ("app_event", 400),
    ];
    let mut db = filled("django", include_str!("projects/django.sql"), &rows);
    db.assert("app_event", "COUNT(DISTINCT kind_id) = 2");

    #[rustfmt::skip]
    let rows = [("User", 500), ("Account", 700), ("Post", 300), ("Category", 9), ("_PostToUser", 2000)];
    let mut db = filled("prisma", include_str!("projects/prisma.sql"), &rows);
    db.assert(
        "Post JOIN Category c ON c.id = categoryId",
        "COUNT(*) = 300",
    );
    db.assert("User", "AVG(deletedAt IS NULL) > 0.9");

    #[rustfmt::skip]
    let rows = [
        ("wp_authors", 20), ("wp_pages", 500), ("wp_pagemeta", 3000), ("wp_links", 900),
        ("wp_settings", 200),
    ];
    let mut db = filled("wordpress", include_str!("projects/wordpress.sql"), &rows);
    db.assert(
        "wp_pagemeta JOIN wp_pages ON ID = page_id",
        "COUNT(*) = 3000",
    );
    db.assert("wp_pages", "MIN(YEAR(page_date)) = 2020");
    db.assert("wp_settings", "COUNT(*) = 201");
}
