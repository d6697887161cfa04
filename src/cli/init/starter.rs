//! A first suite for a project's migrations: rows for their tables, and a lookup by each index.

use std::collections::{BTreeMap, BTreeSet};

use toml_writer::{ToTomlKey, ToTomlValue};

use crate::model::{ColumnSketch, IndexSketch, TableSketch};

/// The rows of all tables together, and the fewest and most of one whose keys allow them.
const ALL_ROWS: u64 = 500_000;
const ROWS: [u64; 2] = [1_000, 10_000];

/// Each lookup runs by itself in each block of a gate, so more would make that slow.
const LOOKUPS: usize = 12;

/// The rows to make for each table; none for one whose few keys the migrations may have used up.
type Sizes<'a> = BTreeMap<&'a str, u64>;

/// The text of the suite whose `setup` is `paths`, which make `tables`.
pub(super) fn suite(paths: &[String], tables: &[TableSketch]) -> String {
    let tables = Vec::from_iter(
        tables
            .iter()
            .filter(|it| is_plain(&it.name) && !it.columns.is_empty()),
    );
    let sizes = sizes(&tables);
    let flags = paths
        .iter()
        .map(|path| shlex::try_quote(path).unwrap_or_default());
    let flags = String::from_iter(flags.map(|path| format!(" --setup {path}")));
    let import = crate::base::text::plain(&format!("twinbench import slow.log{flags} --to ."));
    let setup = match paths {
        [path] => path.to_toml_value(),
        paths => paths.to_toml_value(),
    };
    // The parts are put in from the last, so that no text of the user's is taken for a place.
    let parts = [
        ("%OPS%\n", ops(&tables, &sizes)),
        ("%FILL%", fill(&sizes)),
        ("%SETUP%", setup),
        ("%IMPORT%", import),
    ];
    let template = include_str!("migrations.toml").to_owned();
    parts.iter().fold(template, |text, (place, part)| {
        text.replacen(place, part, 1)
    })
}

/// Whether a name needs nothing but backticks in a statement, and is one name in `fill`.
fn is_plain(name: &str) -> bool {
    let name = name.strip_prefix("${prefix}").unwrap_or(name);
    name.chars()
        .all(|it| it.is_alphanumeric() || "_- ".contains(it))
}

/// As many rows as each table's unique keys have room for, which may depend on its parents' rows.
fn sizes<'a>(tables: &[&'a TableSketch]) -> Sizes<'a> {
    let most = (ALL_ROWS / tables.len().max(1) as u64 / ROWS[0] * ROWS[0]).clamp(ROWS[0], ROWS[1]);
    let mut sizes: Sizes = tables.iter().map(|it| (&*it.name, most)).collect();
    loop {
        let size = |table: &&'a TableSketch| {
            let unique = table.indexes.iter().filter(|it| it.is_unique);
            let room = unique
                .map(|index| room(table, index, &sizes))
                .min()
                .unwrap_or(u64::MAX);
            let is_full = table.has_rows && room < most;
            (&*table.name, if is_full { 0 } else { room.min(most) })
        };
        // No size ever grows, so this ends.
        let next: Sizes = tables.iter().map(size).collect();
        if next == sizes {
            return sizes;
        }
        sizes = next;
    }
}

/// How many different keys `index` surely has.
fn room(table: &TableSketch, index: &IndexSketch, sizes: &Sizes) -> u64 {
    let values = |column: &ColumnSketch| {
        let parents = column
            .parent
            .as_deref()
            .map(|it| sizes.get(it).map_or(1, |rows| *rows.max(&1)));
        parents.into_iter().chain(column.values).min()
    };
    let each = index
        .columns
        .iter()
        .map(|name| table.column(name).and_then(values));
    each.map(|it| it.unwrap_or(u64::MAX))
        .fold(1, u64::saturating_mul)
}

fn fill(sizes: &Sizes) -> String {
    let line = |(table, rows): (&&str, &u64)| match (table.to_toml_key(), rows) {
        (table, 0) => format!("# {table} keeps the rows that the migrations give it.\n"),
        (table, 1000..) if rows % 1000 == 0 => format!("fill.{table} = {}_000\n", rows / 1000),
        (table, rows) => format!("fill.{table} = {rows}\n"),
    };
    let head = "# Rows to make from the tables' definitions. A column can be given its own values, as in\n\
                #   fill.orders = { rows = 80_000, columns.status = [\"placed\", \"shipped\"] }\n";
    head.to_owned() + &String::from_iter(sizes.iter().map(line))
}

/// The columns to look rows up by: the first of each index, and those of primary keys last.
fn lookups<'a>(tables: &[&'a TableSketch], sizes: &Sizes) -> Vec<(&'a str, &'a str)> {
    let mut all = BTreeSet::new();
    for table in tables.iter().filter(|it| sizes[&*it.name] > 0) {
        let mut indexes = Vec::from_iter(&table.indexes);
        indexes.sort_by_key(|it| it.name != "PRIMARY");
        let mut seen = BTreeSet::new();
        for index in indexes {
            let column = table.column(&index.columns[0]);
            let column = column.filter(|it| it.is_comparable && is_plain(&it.name));
            if let Some(column) = column.filter(|it| seen.insert(&it.name)) {
                // Each table gets its first lookup before any gets its second.
                all.insert((
                    index.name == "PRIMARY",
                    seen.len(),
                    &*table.name,
                    &*column.name,
                ));
            }
        }
    }
    let mut chosen = Vec::from_iter(all.into_iter().take(LOOKUPS).map(|it| (it.2, it.3)));
    chosen.sort();
    chosen
}

fn ops(tables: &[&TableSketch], sizes: &Sizes) -> String {
    let (mut names, mut text) = (Vec::new(), String::new());
    for (table, column) in lookups(tables, sizes) {
        let name = op_name(table, column, &names);
        let from = format!("SELECT `{column}` FROM `{table}` WHERE `{column}` IS NOT NULL");
        let run = format!("SELECT * FROM `{table}` WHERE `{column}` = ${{wanted}} LIMIT 20");
        text += &format!(
            "\n[op.{name}]\nvalues.wanted = {{ from = {} }}\nrun = {}\n",
            from.to_toml_value(),
            run.to_toml_value()
        );
        names.push(name);
    }
    if names.is_empty() {
        let table = tables
            .first()
            .map(|it| format!(" FROM `{}` LIMIT 20", it.name));
        let run = format!("SELECT 1{}", table.unwrap_or_default()).to_toml_value();
        return format!(
            "# No index was found to look rows up by.\n[op.lookups]\nrun = {run}\nexpect = \"any\"\n"
        );
    }
    let weights = String::from_iter(names.iter().map(|name| format!("mix.{name} = 1\n")));
    format!(
        "# Lookups by the tables' indexes, with their weights. The gate judges each of them too.\n[op.lookups]\n{weights}{text}"
    )
}

/// A name that needs no quotes, is short enough for an operation, and is none of `taken`.
fn op_name(table: &str, column: &str, taken: &[String]) -> String {
    let part = |name: &str| {
        let letters = name.trim_start_matches("${prefix}").chars().take(28);
        String::from_iter(letters.map(|it| {
            if it.is_ascii_alphanumeric() {
                it.to_ascii_lowercase()
            } else {
                '_'
            }
        }))
    };
    let name = format!("{}_by_{}", part(table), part(column));
    match taken.contains(&name) {
        true => format!("{name}_{}", taken.len()),
        false => name,
    }
}
