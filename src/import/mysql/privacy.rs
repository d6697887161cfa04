//! Which values of a statement are secrets, and which are part of the schema rather than data.

use super::step::{Slot, SqlStep};
use super::tables::Tables;
use super::template::Template;
use super::usage::{Usage, Wrapper};
use crate::import::replace::{Replacer, is_secret_name};
use crate::import::value::Value;
use crate::stores::mysql::fill::schema::ColumnType;

/// Parts of the names of functions and procedures that are given secrets.
const HANDLING_SECRETS: [&str; 5] = ["crypt", "login", "log_in", "sign_in", "authenticate"];

/// A number below this that belongs to no column is part of a calculation.
const SMALL: u64 = 1000;

pub(super) fn replace(templates: &mut [Template], tables: &Tables, replacer: &mut Replacer) {
    for step in templates.iter_mut().flat_map(|it| &mut it.steps) {
        replace_secrets(step, tables, replacer);
    }
    for Template {
        steps, operation, ..
    } in templates
    {
        for slot in steps.iter_mut().flat_map(|step| &mut step.slots) {
            let is_unknown = slot.usage == Usage::Inserted && slot.name.is_none();
            if is_unknown {
                operation.note("Its text is replaced, since any of its columns may be a password.");
            }
            change(slot, tables, |_, value| match value {
                Value::Text(_) | Value::Bytes(_) if is_unknown => replacer.replace(value, false),
                _ => replacer.ordinary(value),
            });
        }
        if replacer.all {
            steps.iter_mut().for_each(order_ranges);
        }
    }
}

/// A secret goes to a column or a table that is named as one. Where a value's column is not plain
/// to see, such a name anywhere in the statement counts, and so does one that is itself a value, as
/// in a table of settings.
fn replace_secrets(step: &mut SqlStep, tables: &Tables, replacer: &mut Replacer) {
    let handles = |word: &str| {
        HANDLING_SECRETS
            .iter()
            .any(|it| word.to_lowercase().contains(it))
    };
    let is_mentioned = step
        .words()
        .any(|word| is_secret_name(word) || handles(word));
    let is_in_table = step.tables.iter().any(|it| is_secret_name(&it.0.name));
    let is_label = |value: &Value| {
        let is_plain = |byte: &u8| byte.is_ascii_alphabetic() || b"_-.".contains(byte);
        value.bytes().iter().all(is_plain) && is_secret_name(value.bytes())
    };
    let samples = step.slots.first().map_or(0, |slot| slot.values.len());
    let has_label = |at: usize| {
        let mut values = step.slots.iter().flat_map(|slot| slot.values[at].leaves());
        values.any(is_label)
    };
    let labelled: Vec<_> = (0..samples).map(has_label).collect();
    for slot in &mut step.slots {
        let is_named = slot.name.as_ref().is_some_and(is_secret_name);
        let is_unclear = slot.name.is_none() || slot.wrapper == Wrapper::Other;
        change(slot, tables, |sample, value| {
            let may_be = is_in_table || (is_mentioned && is_unclear) || labelled[sample];
            let is_text = !value.bytes().is_empty() && value.date().is_none() && !is_label(value);
            if (is_named && value.date().is_none()) || (may_be && is_text) {
                replacer.secret(value);
            }
        });
    }
}

/// Calls `change` with each value that is data, and the number of its sample.
fn change(slot: &mut Slot, tables: &Tables, mut change: impl FnMut(usize, &mut Value)) {
    let is_syntax = |value: &Value| match (value, slot.column) {
        _ if slot.usage == Usage::Amount => true,
        (Value::Int(int), _) => slot.name.is_none() && int.unsigned_abs() < SMALL,
        (Value::Text(text), Some(id)) => {
            let (column, checks) = (tables.column(id), &tables.all[id.0].checks);
            matches!(column.kind, ColumnType::Enum(_) | ColumnType::Set(_))
                || column.default.as_ref() == Some(text)
                || checks
                    .iter()
                    .any(|it| it.condition.contains(&format!("'{text}'")))
        }
        _ => false,
    };
    for (sample, value) in slot.values.iter_mut().enumerate() {
        value.change(&mut |leaf| {
            if !is_syntax(leaf) {
                change(sample, leaf);
            }
        });
    }
}

/// Replacements are in no order, and a range that ends before it begins finds nothing.
fn order_ranges(step: &mut SqlStep) {
    for at in 1..step.slots.len() {
        if let [.., low, high] = &mut step.slots[..=at]
            && matches!((low.usage, high.usage), (Usage::Low(_), Usage::High(_)))
            && low.name == high.name
        {
            let pairs = low.values.iter_mut().zip(&mut high.values);
            (pairs.filter(|(low, high)| low > high)).for_each(|(a, b)| std::mem::swap(a, b));
        }
    }
}
