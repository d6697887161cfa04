//! Follows what CREATE TABLE and ALTER TABLE do to one table's columns and indexes.

use super::clause::Clause;
use crate::model::{ColumnSketch, IndexSketch, TableSketch};

#[rustfmt::skip]
const COMPARABLE: [&str; 21] = [
    "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INTEGER", "BIGINT", "SERIAL", "DECIMAL", "NUMERIC",
    "BOOL", "BOOLEAN", "CHAR", "VARCHAR", "NCHAR", "NVARCHAR", "BINARY", "VARBINARY", "ENUM", "DATE",
    "DATETIME", "TIMESTAMP",
];

/// One item of a CREATE TABLE, or what follows an ADD.
pub(super) fn add(table: &mut TableSketch, mut item: Clause) -> Option<()> {
    let kinds = ["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"];
    let mut name = None;
    if item.eat("CONSTRAINT") && !item.0.first()?.is_any(&kinds) {
        name = item.name();
    }
    if item.eat("FOREIGN KEY") {
        let columns = item.columns();
        item.seek("REFERENCES");
        let mut parent = item.name();
        if item.eat(".") {
            parent = item.name();
        }
        let is_child = |it: &&mut ColumnSketch| it.name.eq_ignore_ascii_case(&columns[0]);
        table.columns.iter_mut().find(is_child)?.parent = parent;
        add_index(table, name, columns, false);
    } else if item.eat("PRIMARY KEY") {
        add_index(table, Some("PRIMARY".to_owned()), item.columns(), true);
    } else if item.0.first()?.is_any(&["UNIQUE", "KEY", "INDEX"]) {
        let is_unique = item.eat("UNIQUE");
        item.eat_any(&["KEY", "INDEX"]);
        add_index(table, item.name().or(name), item.columns(), is_unique);
    } else if !item.eat_any(&["CHECK", "FULLTEXT", "SPATIAL", "PARTITION", "PERIOD FOR"]) {
        define(table, item)?;
    }
    Some(())
}

pub(super) fn add_index(
    table: &mut TableSketch,
    name: Option<String>,
    columns: Vec<String>,
    is_unique: bool,
) {
    table.indexes.push(IndexSketch {
        name: name.unwrap_or_else(|| columns[0].clone()),
        columns,
        is_unique,
    });
}

pub(super) fn drop_index(table: &mut TableSketch, name: &str) {
    table
        .indexes
        .retain(|it| !it.name.eq_ignore_ascii_case(name));
}

/// Adds a column, or gives one a new type.
fn define(table: &mut TableSketch, mut item: Clause) -> Option<()> {
    let name = item.name()?;
    let column = ColumnSketch {
        parent: table.column(&name).and_then(|it| it.parent.clone()),
        values: values(item),
        // An expression may be NULL in every row.
        is_comparable: item.0.first()?.is_any(&COMPARABLE) && !item.has("AS ("),
        name: name.clone(),
    };
    table
        .columns
        .retain(|it| !it.name.eq_ignore_ascii_case(&name));
    table.columns.push(column);
    if item.has("PRIMARY KEY") {
        add_index(table, Some("PRIMARY".to_owned()), vec![name], true);
    } else if item.has("UNIQUE") || item.eat("SERIAL") {
        add_index(table, None, vec![name], true);
    }
    Some(())
}

/// A round number of values that a small type surely has.
fn values(mut kind: Clause) -> Option<u64> {
    if kind.eat_any(&["BOOL", "BOOLEAN", "BIT", "TINYINT ( 1 )"]) {
        Some(2)
    } else if kind.eat_any(&["TINYINT", "YEAR"]) {
        Some(100)
    } else if kind.eat_any(&["ENUM (", "SET ("]) {
        Some(kind.list().len() as u64)
    } else if kind.eat_any(&[
        "CHAR (",
        "VARCHAR (",
        "BINARY (",
        "VARBINARY (",
        "DECIMAL (",
    ]) {
        let length: u32 = str::from_utf8(kind.0.first()?.text).ok()?.parse().ok()?;
        (length < 5).then(|| 10_u64.pow(length))
    } else {
        None
    }
}

/// One change of an ALTER TABLE, other than a new name for the table.
pub(super) fn alter(table: &mut TableSketch, mut change: Clause) -> Option<()> {
    if change.eat_any(&["ADD COLUMN", "ADD"]) {
        change.eat("(");
        change
            .list()
            .into_iter()
            .for_each(|item| _ = add(table, item));
    } else if change.eat_any(&["MODIFY COLUMN", "MODIFY"]) {
        define(table, change)?;
    } else if change.eat_any(&["CHANGE COLUMN", "CHANGE"]) {
        let old = change.name()?;
        rename(table, &old, &{ change }.name()?);
        define(table, change)?;
    } else if change.eat("RENAME COLUMN") {
        let old = change.name()?;
        change.eat("TO");
        rename(table, &old, &change.name()?);
    } else if change.eat("DROP PRIMARY KEY") {
        drop_index(table, "PRIMARY");
    } else if change.eat_any(&["DROP INDEX", "DROP KEY"]) {
        drop_index(table, &change.name()?);
    } else if !change.eat_any(&[
        "DROP FOREIGN",
        "DROP CHECK",
        "DROP CONSTRAINT",
        "DROP PARTITION",
    ]) && change.eat_any(&["DROP COLUMN", "DROP"])
    {
        let name = change.name()?;
        table
            .columns
            .retain(|it| !it.name.eq_ignore_ascii_case(&name));
        for index in &mut table.indexes {
            index.columns.retain(|it| !it.eq_ignore_ascii_case(&name));
        }
        table.indexes.retain(|it| !it.columns.is_empty());
    }
    Some(())
}

fn rename(table: &mut TableSketch, old: &str, new: &str) {
    let indexed = table.indexes.iter_mut().flat_map(|it| &mut it.columns);
    let names = table
        .columns
        .iter_mut()
        .map(|it| &mut it.name)
        .chain(indexed);
    for name in names.filter(|name| name.eq_ignore_ascii_case(old)) {
        new.clone_into(name);
    }
}
