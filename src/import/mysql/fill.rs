//! Which tables the traffic needs filled, and what their columns must hold for it.

use std::collections::{BTreeMap, BTreeSet};

use toml_writer::{ToTomlKey, ToTomlValue};

use super::tables::{ColumnId, Tables};
use super::template::Template;
use super::usage::{Usage, Wrapper};
use crate::import::value::Value;
use crate::stores::mysql::fill::schema::ColumnType;

/// A column with at most this many logged values is filled with those. If an index begins with it,
/// each must have been seen this often on average, lest a selective index be made useless.
const MOST_CHOICES: usize = 20;
const REPEATS: usize = 10;

/// What a column that the traffic counts down starts from.
const PLENTY: &str = "1000000-2000000";

#[derive(Default)]
pub(super) struct Fill {
    pub tables: BTreeSet<usize>,
    /// The columns that get the logged values, which therefore need no mapping.
    pub choices: BTreeSet<ColumnId>,
    /// As TOML.
    rules: BTreeMap<ColumnId, String>,
    rows: u64,
}

/// The tables that the statements name.
pub(super) fn used(templates: &[Template]) -> BTreeSet<usize> {
    let named = templates
        .iter()
        .flat_map(|it| &it.steps)
        .flat_map(|it| &it.tables);
    named
        .flat_map(|(_, object)| object.tables.clone())
        .collect()
}

/// The references that the schema does not declare: a column that is joined to a table's integer
/// key, or is named like `customer_id` beside a table `customers`.
pub(super) fn undeclared(templates: &[Template], tables: &Tables) -> BTreeMap<ColumnId, ColumnId> {
    let is_integer = |id| matches!(tables.column(id).kind, ColumnType::Integer { .. });
    let key = |table: usize| {
        tables.all[table].primary_key()?;
        let [id] = tables.unique_keys(table)[0][..] else {
            return None;
        };
        is_integer(id).then_some(id)
    };
    let used = used(templates);
    let mut pairs = Vec::new();
    for (&child, &parent) in used
        .iter()
        .flat_map(|one| used.iter().map(move |it| (one, it)))
    {
        let name = tables.all[parent].name.to_lowercase();
        let singulars = [("", ""), ("s", ""), ("es", ""), ("ies", "y")]
            .map(|(plural, singular)| Some(format!("{}{singular}_id", name.strip_suffix(plural)?)));
        let columns = singulars
            .iter()
            .flatten()
            .filter_map(|it| tables.id(child, it));
        pairs.extend(columns.filter_map(|column| Some((column, key(parent)?))));
    }
    let joins = templates
        .iter()
        .flat_map(|it| &it.steps)
        .flat_map(|it| &it.joins);
    pairs.extend(joins.flat_map(|&(one, other)| [(one, other), (other, one)]));
    pairs.retain(|&(child, parent)| {
        let is_free = !tables.parents.contains_key(&child) && key(child.0) != Some(child);
        is_free && is_integer(child) && key(parent.0) == Some(parent)
    });
    pairs.into_iter().collect()
}

impl Fill {
    /// The empty tables that the traffic uses, and those that they refer to.
    pub fn new(templates: &[Template], tables: &Tables, rows: u64) -> Self {
        let (mut needed, mut count) = (used(templates), 0);
        while count < needed.len() {
            count = needed.len();
            let links = tables
                .parents
                .iter()
                .filter(|(child, _)| needed.contains(&child.0));
            let parents: Vec<_> = links.map(|(_, parent)| parent.0).collect();
            needed.extend(parents);
        }
        Self {
            tables: &needed & &tables.empty,
            rows,
            ..Self::default()
        }
    }

    /// Has the columns filled so that the traffic's conditions and joins find rows.
    pub fn suit(&mut self, templates: &[Template], tables: &Tables, undeclared: &[ColumnId]) {
        let rows = i128::from(self.rows);
        for &id in undeclared
            .iter()
            .filter(|id| self.tables.contains(&tables.parents[id].0))
        {
            if matches!(tables.column(id).kind, ColumnType::Integer { max, .. } if max >= rows) {
                self.rules.insert(id, format!("\"1-{rows}\""));
            }
        }
        for (id, values) in choices(templates, tables) {
            if self.tables.contains(&id.0) {
                self.choices.insert(id);
                self.rules.insert(id, format!("[{}]", values.join(", ")));
            }
        }
        let slots = templates
            .iter()
            .filter(|it| it.operation.writes)
            .flat_map(Template::slots);
        for id in slots
            .filter(|it| it.usage == Usage::Subtracted)
            .filter_map(|it| it.column)
        {
            let has_room = match tables.column(id).kind {
                ColumnType::Integer { max, .. } => max > 2_000_000,
                ColumnType::Decimal {
                    precision, scale, ..
                } => precision >= scale + 7,
                _ => false,
            };
            if has_room && is_plain(id, tables) {
                self.rules.entry(id).or_insert(PLENTY.to_toml_value());
            }
        }
        for &id in templates
            .iter()
            .flat_map(|it| &it.steps)
            .flat_map(|it| &it.nulls)
        {
            if tables.column(id).nullable && is_plain(id, tables) {
                self.rules
                    .entry(id)
                    .or_insert("{ null = \"90%\" }".to_owned());
            }
        }
    }

    pub fn has_rules(&self) -> bool {
        self.rules.keys().any(|id| self.tables.contains(&id.0))
    }

    /// The lines for the group.
    pub fn settings(&self, tables: &Tables) -> Vec<String> {
        let mut lines = Vec::new();
        for &at in &self.tables {
            let key = match &tables.all[at] {
                table if table.database == tables.current => table.name.to_toml_key(),
                table => format!("{}.{}", table.database, table.name).to_toml_key(),
            };
            let mut rules = self.rules.iter().filter(|(id, _)| id.0 == at).peekable();
            let part = if rules.peek().is_some() { ".rows" } else { "" };
            lines.push(format!("fill.{key}{part} = {}", self.rows));
            lines.extend(rules.map(|(id, rule)| {
                let column = tables.column(*id).name.to_toml_key();
                format!("fill.{key}.columns.{column} = {rule}")
            }));
        }
        lines
    }
}

/// Whether nothing but its type decides a column's values.
fn is_plain(id: ColumnId, tables: &Tables) -> bool {
    let is_key = tables.is_in_unique_key(id) || tables.parents.contains_key(&id);
    !is_key && tables.column(id).generated.is_none()
}

/// The columns that are compared with few values, and all their logged values, as TOML.
fn choices(templates: &[Template], tables: &Tables) -> BTreeMap<ColumnId, Vec<String>> {
    let mut seen = BTreeMap::<ColumnId, (bool, usize, BTreeSet<&Value>)>::new();
    for slot in templates.iter().flat_map(Template::slots) {
        let is_value = matches!(slot.usage, Usage::Equal | Usage::Inserted | Usage::Assigned);
        if let Some(id) = slot
            .column
            .filter(|_| is_value && slot.wrapper == Wrapper::None)
        {
            let (is_compared, count, values) = seen.entry(id).or_default();
            *is_compared |= slot.usage == Usage::Equal;
            for value in slot.values.iter().flat_map(Value::leaves) {
                *count += 1;
                values.extend((values.len() <= MOST_CHOICES).then_some(value));
            }
        }
    }
    let choose =
        |(id, (is_compared, count, values)): (ColumnId, (bool, usize, BTreeSet<&Value>))| {
            let written = |value: &&Value| match (&tables.column(id).kind, value) {
                (ColumnType::Integer { .. }, value) => Some(value.int()?.to_string()),
                (ColumnType::Text { .. }, Value::Text(text)) => Some(text.to_toml_value()),
                _ => None,
            };
            let mut choices: Vec<_> = values.iter().filter_map(written).collect();
            choices.sort();
            choices.dedup();
            let is_few = !choices.is_empty() && values.len() <= MOST_CHOICES;
            let repeats = choices.len() > 1 && count >= REPEATS * choices.len();
            let fits = is_few && (repeats || !tables.indexed.contains(&id));
            (is_compared && fits && is_plain(id, tables)).then_some((id, choices))
        };
    seen.into_iter().filter_map(choose).collect()
}
