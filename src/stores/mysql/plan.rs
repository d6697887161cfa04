//! A mix of operations, resolved against its tables and shared by all of a workload's clients.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Once};

use super::operation::{Arg, Operation, SqlStep, TABLE};
use super::placeholders::{self, InsertedRow, Slot};
use super::sessions::Sessions;
use super::sql;
use crate::load::Values;
use crate::model::Sizes;

pub(crate) struct Plan {
    pub(super) weights: Vec<u32>,
    pub(super) members: Vec<Member>,
    pub(super) steps: Vec<Planned>,
    /// Each different statement, once: what a client prepares.
    pub(super) statements: Vec<Sql>,
    pub(super) tables: u64,
    pub(super) rows: u64,
    pub(super) payload: Sizes,
    /// Counts what must not repeat among the clients: rows deleted, or ids made up.
    pub sequence: Arc<AtomicU64>,
    /// Whether the clients' sessions are read-only, so that the server itself refuses any write.
    pub(super) read_only: bool,
    /// Where the clients list their connections, so that one that hangs can be killed.
    pub(super) sessions: Option<Arc<Sessions>>,
}

pub(super) struct Member {
    pub keyed: bool,
    pub values: Values,
    /// Indexes into the plan's steps.
    pub steps: Range<usize>,
}

pub(super) struct Planned {
    pub step: SqlStep,
    /// The step's statement for the first table. Those for the others follow it, if it names one.
    first: usize,
    names_table: bool,
}

pub(super) struct Sql {
    /// The SQL around the placeholders, so one more than `slots`.
    pub fragments: Vec<String>,
    pub slots: Vec<Slot>,
    /// For each placeholder, whether it may be any text at all.
    pub is_open: Vec<bool>,
    /// Whether it has a list, and so no fixed number of parameters.
    pub has_list: bool,
    /// The row that it inserts once for each element of a list.
    pub repeated: Option<InsertedRow>,
    /// What to prepare. `None` if a placeholder stands where no parameter can.
    pub with_parameters: Option<String>,
    pub kind: StatementKind,
    /// Lets only the first client warn that it cannot be prepared.
    pub warning: Once,
}

/// What a statement is, by its first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StatementKind {
    Read,
    Write,
    /// A stored procedure's results end with one that has no columns.
    Call,
    Other,
}

impl Plan {
    /// `tables` are the names of the numbered tables, which hold `rows` rows each.
    pub fn new(mix: Vec<(u32, Operation)>, tables: &[String], rows: u64) -> Self {
        let (mut weights, mut members, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut statements, mut known) = (Vec::new(), HashMap::new());
        for (weight, operation) in mix {
            weights.push(weight);
            members.push(Member {
                keyed: operation.keyed,
                values: operation.values,
                steps: steps.len()..steps.len() + operation.steps.len(),
            });
            for step in operation.steps {
                let names_table = step.fragments[0].contains(TABLE);
                let kinds = Vec::from_iter(step.args.iter().map(|it| (it.is_open(), it.is_list())));
                let first = *known
                    .entry((step.fragments.clone(), kinds))
                    .or_insert_with(|| {
                        let first = statements.len();
                        match names_table {
                            true => statements.extend(tables.iter().map(|t| Sql::new(&step, t))),
                            false => statements.push(Sql::new(&step, "")),
                        }
                        first
                    });
                steps.push(Planned {
                    step,
                    first,
                    names_table,
                });
            }
        }
        Self {
            weights,
            members,
            steps,
            statements,
            tables: tables.len() as u64,
            rows,
            payload: Sizes::default(),
            sequence: Arc::default(),
            read_only: false,
            sessions: None,
        }
    }

    /// How many statements each client prepares. MySQL cannot prepare `BEGIN`.
    pub fn preparable(&self) -> u64 {
        self.statements
            .iter()
            .filter(|sql| sql.fragments != ["BEGIN"])
            .count() as u64
    }
}

impl Planned {
    /// The index of its statement for `table`.
    pub fn statement(&self, table: u64) -> usize {
        self.first + if self.names_table { table as usize } else { 0 }
    }
}

impl Sql {
    fn new(step: &SqlStep, table: &str) -> Self {
        let fragments = step.fragments.iter().map(|text| text.replace(TABLE, table));
        let fragments: Vec<_> = fragments.collect();
        let has_list = step.args.iter().any(|arg| arg.is_list());
        Self {
            slots: placeholders::slots(&fragments),
            is_open: step.args.iter().map(|arg| arg.is_open()).collect(),
            has_list,
            repeated: has_list
                .then(|| repeated_row(&fragments, &step.args))
                .flatten(),
            with_parameters: placeholders::with_parameters(&fragments).filter(|_| !has_list),
            kind: StatementKind::of(&fragments.join("1")),
            fragments,
            warning: Once::new(),
        }
    }

    /// Short enough for an error message.
    pub fn brief(&self) -> String {
        let sql = self
            .fragments
            .join("?")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        match sql.char_indices().nth(120) {
            Some((end, _)) => format!("`{}...`", &sql[..end]),
            None => format!("`{sql}`"),
        }
    }
}

pub(super) fn repeated_row(fragments: &[String], args: &[Arg]) -> Option<InsertedRow> {
    let has_list = |row: &InsertedRow| args[row.args.clone()].iter().any(|arg| arg.is_list());
    placeholders::inserted_row(fragments).filter(has_list)
}

impl StatementKind {
    fn of(text: &str) -> Self {
        let word = sql::code(text).find(|token| !token.is("("));
        let word = word.map(|token| token.text.to_ascii_uppercase());
        match word.unwrap_or_default().as_slice() {
            b"SELECT" | b"SHOW" | b"TABLE" => Self::Read,
            // `WITH` may begin either; one that returns rows is counted as a read all the same.
            b"INSERT" | b"UPDATE" | b"DELETE" | b"REPLACE" | b"WITH" => Self::Write,
            b"CALL" => Self::Call,
            _ => Self::Other,
        }
    }
}
