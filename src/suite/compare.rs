//! `[[compare]]` entries: a Redis case and a MySQL case, on a rung of the ladder.

use super::context::Reader;
use super::group::{self, WORK_KEYS};
use super::node::{Node, TomlTable};
use super::{Comparison, setup};
use crate::base::error::Result;
use crate::base::text::advice;
use crate::model::{Case, Source, Store};

/// The first part of every comparison's id.
const GROUP: &str = "versus";

/// The `[rung.NAME]` tables, which hold what the comparisons on one rung share.
pub(super) fn rungs<'a>(node: Option<Node<'a>>) -> Result<Vec<(&'a str, TomlTable<'a>)>> {
    let keys = [&["title", "note", "redis", "mysql"], &WORK_KEYS[..]].concat();
    let rung = |node: Node<'a>| Ok((node.key, node.table()?.only(&keys, "in a rung")?));
    let rungs = node.map(Node::table).transpose()?;
    let rungs = rungs.into_iter().flat_map(|rungs| rungs.entries);
    rungs.map(rung).collect()
}

/// Reads one entry. `earlier` are the comparisons above it.
pub(super) fn read<'a>(
    reader: &mut Reader<'a>,
    node: Node<'a>,
    rungs: &[(&'a str, TomlTable<'a>)],
    earlier: &[Comparison],
) -> Result<Comparison> {
    let own = ["name", "rung", "note", "work", "redis", "mysql"];
    let keys = [&own, &WORK_KEYS[..]].concat();
    let entry = node.table()?.only(&keys, "in a comparison")?;
    let named = entry.require("name", "a comparison")?;
    let name = named.name()?;
    let id = format!("{GROUP}/{name}");
    reader.claim(&id, named)?;

    let rung = entry.read("rung", Node::text)?.unwrap_or(name);
    let shared = rungs.iter().find(|(name, _)| *name == rung);
    let shared = shared.map(|(_, table)| table);
    if let (None, Some(node), false) = (shared, entry.get("rung"), rungs.is_empty()) {
        let advice = advice(rung, rungs.iter().map(|(name, _)| name));
        return Err(node.error(format_args!("unknown rung {rung:?}; {advice}")));
    }
    let layers: Vec<_> = shared.into_iter().chain([&entry]).collect();
    let text = |key| {
        let node = layers.iter().rev().find_map(|layer| layer.get(key));
        node.map(Node::text).transpose()
    };
    let rung = text("title")?.unwrap_or(rung);
    let redis = side(reader, name, Store::Redis, &entry, &layers)?;
    let mysql = side(reader, name, Store::Mysql, &entry, &layers)?;

    let above = earlier.iter().find(|other| other.rung == rung);
    let note = text("note")?.map(|note| qualified(note, [&redis, &mysql]));
    let note = match (note, above) {
        (Some(note), Some(above)) if note != above.note => {
            return Err(entry.error(format_args!(
                "{} is on the same rung with another `note`; a rung has one",
                above.id
            )));
        }
        (Some(note), _) => note,
        (None, Some(above)) => above.note.clone(),
        (None, None) => qualified("", [&redis, &mysql]),
    };
    Ok(Comparison {
        id,
        rung: rung.to_owned(),
        note,
        work: text("work")?.unwrap_or(name).to_owned(),
        sides: [redis, mysql],
    })
}

/// A note may speak of stock settings, which the user's own server need not have.
fn qualified(note: &str, sides: [&Case; 2]) -> String {
    let own = |case: &&Case| matches!(case.server().source, Source::Url(_));
    if !sides.iter().any(own) {
        return note.to_owned();
    }
    let note = format!("{note} A server that was given by URL ran with its own settings.");
    note.trim_start().to_owned()
}

/// One store's case. Later layers beat earlier ones, and in each a side's keys beat shared ones.
fn side<'a>(
    reader: &mut Reader<'a>,
    name: &'a str,
    store: Store,
    entry: &TomlTable<'a>,
    layers: &[&TomlTable<'a>],
) -> Result<Case> {
    let mut table = entry.clone();
    table.entries.clear();
    for layer in layers {
        if let Some(node) = layer.get("args").or(layer.get("config")) {
            let message = format!(
                "`{}` is one server's; put it in `redis` or `mysql`",
                node.key
            );
            return Err(node.error(message));
        }
        table.entries.extend(&layer.entries);
        if let Some(node) = layer.get(store.name()) {
            let own = node.table()?.only(&WORK_KEYS, "in a comparison's side")?;
            table.entries.extend(own.entries);
        }
    }
    let setup = setup::find(reader, store, &table)?;
    let mut cases = group::cases(reader, name, store, &table, setup)?;
    let (Some(case), true) = (cases.pop(), cases.is_empty()) else {
        return Err(entry.error("a comparison is one case a side; write each as its own entry"));
    };
    Ok(Case {
        id: format!("{GROUP}/{name}/{}", store.name()),
        group: GROUP.to_owned(),
        function: name.to_owned(),
        sweep: None,
        ..case
    })
}
