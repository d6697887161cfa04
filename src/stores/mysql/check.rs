//! Reads a statement's reply, and decides whether it is the one that was asked for.

use mysql::prelude::Protocol;
use mysql::{QueryResult, Row, Value};

use super::operation::Check;
use super::plan::StatementKind;
use super::{value, values};
use crate::model::{self, Datum, Expect, Sizes};

/// What is kept of one result.
pub(super) struct Reply {
    /// Whether it has columns, rather than a count of changed rows.
    pub is_table: bool,
    /// Rows returned, or matched by a write.
    pub rows: u64,
    first: Option<Row>,
    /// The shortest and the longest text in the first column.
    lengths: (u64, u64),
    inserted_id: Option<u64>,
}

impl Reply {
    /// Reads the next statement's results to their end. `None` if the server has sent no more.
    pub fn read<P: Protocol>(
        results: &mut QueryResult<'_, '_, '_, P>,
        kind: StatementKind,
    ) -> mysql::Result<Option<Self>> {
        let Some(set) = results.iter() else {
            return Ok(None);
        };
        let mut reply = Self {
            is_table: !set.columns().as_ref().is_empty(),
            rows: set.affected_rows(),
            first: None,
            lengths: (u64::MAX, 0),
            inserted_id: set.last_insert_id().filter(|id| *id > 0),
        };
        for row in set {
            let row = row?;
            reply.rows += 1;
            let length = bytes(&row).map_or(0, <[u8]>::len) as u64;
            reply.lengths = (reply.lengths.0.min(length), reply.lengths.1.max(length));
            reply.first.get_or_insert(row);
        }
        if kind == StatementKind::Call && reply.is_table {
            Self::read(results, kind)?;
        }
        Ok(Some(reply))
    }

    /// Whether it was a hit, or what is wrong with it. `rows` is what the keys call for.
    pub fn check(
        &self,
        check: &Check,
        kind: StatementKind,
        rows: u64,
        payload: Sizes,
    ) -> Result<bool, String> {
        // A statement such as `SET` has no rows to find.
        let hit = self.rows > 0
            || (!self.is_table && matches!(kind, StatementKind::Other | StatementKind::Call));
        match check {
            Check::Expect(Expect::Any) => {}
            Check::Expect(Expect::HitOrMiss) => return Ok(hit),
            Check::Expect(Expect::Hit) if hit => {}
            Check::Expect(Expect::Hit) => return Err("found no row".to_owned()),
            Check::Expect(Expect::Rows(rows)) => self.has_rows(*rows)?,
            Check::Expect(Expect::Length(length)) => self.has_length((*length).into())?,
            Check::Expect(Expect::Payload) => self.has_length(payload)?,
            Check::Expect(Expect::Equals(wanted)) => {
                let text = self.text()?;
                if text != *wanted {
                    let text: String = text.chars().take(80).collect();
                    return Err(format!("returned {text:?}, not {wanted:?}"));
                }
            }
            Check::Range(_) => self.has_rows(rows)?,
            Check::EachKey => {
                self.has_rows(rows)?;
                self.has_length(payload)?;
                if !(payload.contains(self.lengths.0) && payload.contains(self.lengths.1)) {
                    return Err(format!("returned a value that is not {payload} bytes long"));
                }
            }
            Check::Aggregate { may_miss } => {
                let value = self.first.as_ref().and_then(|row| row.as_ref(0));
                let empty = match value {
                    None | Some(Value::NULL | Value::Int(0)) => true,
                    Some(Value::Bytes(text)) => text == b"0",
                    Some(_) => false,
                };
                if empty && !may_miss {
                    return Err("found no row".to_owned());
                }
                return Ok(!empty);
            }
        }
        Ok(true)
    }

    /// What `as` names: these fields of the first row, or the inserted id. After a miss, NULLs.
    pub fn result(&self, fields: &[String], check: &Check) -> Result<model::Row, String> {
        let may_miss = matches!(check, Check::Expect(Expect::Any | Expect::HitOrMiss));
        match (&self.first, self.inserted_id) {
            (Some(row), _) => values::pick(row, fields),
            _ if !self.is_table && fields != [""] => {
                Err("returns no row, so its result has no fields".to_owned())
            }
            (None, Some(id)) if !self.is_table => Ok([id.into()].into()),
            _ if may_miss || self.is_table => Ok(vec![Datum::Null; fields.len()].into()),
            _ => Err("has `as`, but gave neither a row nor an AUTO_INCREMENT id".to_owned()),
        }
    }

    fn has_rows(&self, wanted: u64) -> Result<(), String> {
        match self.rows {
            rows if rows == wanted => Ok(()),
            0 => Err("found no row".to_owned()),
            rows => Err(format!("found {rows} row(s), not {wanted}")),
        }
    }

    fn has_length(&self, wanted: Sizes) -> Result<(), String> {
        let length = match self.first.as_ref().and_then(bytes) {
            Some(bytes) => bytes.len(),
            None => self.text()?.len(),
        };
        if !wanted.contains(length as u64) {
            return Err(format!("returned {length} bytes, not {wanted}"));
        }
        Ok(())
    }

    /// The first column of the first row, as the text protocol would send it.
    fn text(&self) -> Result<String, String> {
        let first = self.first.as_ref();
        let first = first.and_then(|row| row.as_ref(0).zip(row.columns_ref().first()));
        let (value, column) = first.ok_or("found no row")?;
        value::text(value, column).ok_or_else(|| "returned NULL".to_owned())
    }
}

fn bytes(row: &Row) -> Option<&[u8]> {
    match row.as_ref(0)? {
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}
