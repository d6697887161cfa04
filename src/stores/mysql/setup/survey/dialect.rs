//! Recognises a statement that is plainly written for another database.

use super::clause::Clause;
use crate::stores::mysql::sql::{Token, TokenKind};

/// Words that MySQL refuses in a definition, by the database that they belong to.
#[rustfmt::skip]
const SIGNS: [(&str, &[&str]); 3] = [
    ("PostgreSQL", &[
        "CREATE EXTENSION", "CREATE TYPE", "INDEX CONCURRENTLY", "LANGUAGE plpgsql", "TIME ZONE",
        "AS IDENTITY", "BIGSERIAL", "SMALLSERIAL", "JSONB", "TIMESTAMPTZ", "BYTEA", "CITEXT",
        "gen_random_uuid (", "uuid_generate_v4 (", ": :", "[ ]", "COMMENT ON TABLE", "COMMENT ON COLUMN",
    ]),
    ("SQLite", &["AUTOINCREMENT", "WITHOUT ROWID", "PRAGMA", "COLLATE NOCASE"]),
    ("SQL Server", &["VARCHAR ( MAX", "NVARCHAR ( MAX", "UNIQUEIDENTIFIER", "IDENTITY ( 1", "[ dbo ]"]),
];

/// What is foreign in `sql`, in words that follow its place.
pub(super) fn foreign(sql: Clause) -> Option<String> {
    let is_table = { sql }.eat_any(&["CREATE TABLE", "ALTER TABLE"]);
    let is_other = { sql }.eat_any(&[
        "CREATE INDEX",
        "CREATE EXTENSION",
        "CREATE TYPE",
        "COMMENT",
        "PRAGMA",
    ]);
    if !(is_table || is_other || sql.has("LANGUAGE plpgsql")) {
        return None;
    }
    // In these places a word may be somebody's name for a column or a table.
    let before_name = [
        "(",
        ",",
        "TABLE",
        "EXISTS",
        "COLUMN",
        "ADD",
        "ON",
        "REFERENCES",
        "KEY",
        "INDEX",
    ];
    let has = |words: &&&str| {
        let may_be_name = !words.contains(' ') && **words != "AUTOINCREMENT";
        let is_name = |at: usize| may_be_name && at > 0 && sql.0[at - 1].is_any(&before_name);
        (0..sql.0.len()).any(|at| Clause(&sql.0[at..]).eat(words) && !is_name(at))
    };
    let found = SIGNS
        .iter()
        .find_map(|(product, signs)| Some((product, signs.iter().find(has)?)));
    if let Some((product, sign)) = found {
        let sign = sign.replace(" (", "(").replace(": :", "::");
        return Some(format!("has {product}'s `{sign}`"));
    }
    let is_quoted = |at| {
        sql.0
            .get(at)
            .is_some_and(|it: &Token| it.kind == TokenKind::DoubleQuoted)
    };
    let name_at = if sql.has("TABLE IF NOT EXISTS") { 5 } else { 2 };
    if is_table && is_quoted(name_at) {
        Some("has a name in double quotes, as PostgreSQL and SQLite write them".to_owned())
    } else {
        let is_text_key = sql.has("TEXT PRIMARY KEY") || sql.has("TEXT NOT NULL PRIMARY KEY");
        let is_uuid = sql.has("UUID PRIMARY KEY") || sql.has("UUID NOT NULL");
        let what = [
            (is_text_key, "a TEXT primary key"),
            (is_uuid, "a column of the type UUID"),
        ];
        let (_, what) = what.into_iter().find(|it| it.0)?;
        Some(format!("has {what}, which MySQL does not allow"))
    }
}
