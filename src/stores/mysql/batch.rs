//! Draws one client's next statements and their parameters.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use mysql::{Params, Value};

use super::Plan;
use super::operation::{Arg, Check, Pick};
use super::placeholders::Slot;
use super::seed::digit_groups;
use crate::load::{Draws, filler};

/// A prime above any number of rows. Multiplying by it, modulo that number or 2³², visits every
/// value once, in a scattered order.
const SCATTER: u64 = 2_654_435_761;

pub(crate) struct Batch {
    pub(super) plan: Arc<Plan>,
    pub(super) calls: Vec<Call>,
    /// In a mix, each operation's index in it.
    pub(super) members: Vec<usize>,
    pub(super) draws: Draws,
    client: u32,
    first_key: u64,
    payload: Vec<u8>,
    key: u64,
    table: u64,
    serial: u64,
}

/// One statement, ready to send.
pub(super) struct Call {
    /// Indexes into the plan's steps and statements.
    pub step: usize,
    pub statement: usize,
    pub values: Vec<Value>,
    /// The rows that it must return, for a check that depends on the keys.
    pub rows: u64,
    pub ends_operation: bool,
}

impl Batch {
    /// `first_key` is the id that a draw of zero stands for.
    pub fn new(plan: Arc<Plan>, draws: Draws, client: u32, first_key: u64) -> Self {
        Self {
            payload: filler(plan.payload),
            plan,
            calls: Vec::new(),
            members: Vec::new(),
            draws,
            client,
            first_key,
            key: first_key,
            table: 0,
            serial: 0,
        }
    }

    /// Replaces the calls with those of `operations` new operations.
    pub(super) fn draw(&mut self, plan: &Plan, operations: u32) {
        self.calls.clear();
        for _ in 0..operations {
            let index = self.draws.member(&plan.weights);
            self.members
                .extend((plan.members.len() > 1).then_some(index));
            let member = &plan.members[index];
            self.table = 0;
            if member.keyed {
                self.key = self.new_key();
            }
            for index in member.steps.clone() {
                let planned = &plan.steps[index];
                self.pick(planned.step.table);
                let args = planned.step.args.iter();
                let values: Vec<_> = args.map(|arg| self.value(*arg)).collect();
                let rows = match planned.step.check {
                    Check::Range(size) => size.min((plan.rows + 1).saturating_sub(self.key)),
                    Check::EachKey => distinct(&values),
                    _ => 0,
                };
                self.calls.push(Call {
                    step: index,
                    statement: planned.statement(self.table),
                    values,
                    rows,
                    ends_operation: index + 1 == member.steps.end,
                });
            }
        }
    }

    fn new_key(&mut self) -> u64 {
        self.first_key + self.draws.key()
    }

    fn pick(&mut self, pick: Pick) {
        let (tables, rows) = (self.plan.tables, self.plan.rows);
        match pick {
            Pick::Random if tables > 1 => self.table = self.draws.int(0, tables - 1),
            Pick::Same | Pick::Random => {}
            Pick::Own => self.table = self.client.into(),
            Pick::Unvisited => {
                let visit = self.plan.sequence.fetch_add(1, Ordering::Relaxed);
                self.table = visit % tables;
                self.key = 1 + (visit / tables % rows) * SCATTER % rows;
            }
        }
    }

    fn value(&mut self, arg: Arg) -> Value {
        let number = match arg {
            Arg::Key => self.key,
            Arg::KeyPlus(more) => self.key + more,
            Arg::OtherKey => self.new_key(),
            Arg::Int { low, high } => self.draws.int(low, high),
            Arg::NewKey => {
                self.key = self.new_key();
                self.key
            }
            Arg::Serial => {
                // The table is emptied long before the numbers come round.
                self.serial = self.serial % i32::MAX as u64 + 1;
                self.key = self.serial;
                self.key
            }
            Arg::Unique => {
                let count = self.plan.sequence.fetch_add(1, Ordering::Relaxed);
                return Value::Int((count.wrapping_mul(SCATTER) as i32).into());
            }
            Arg::Payload => {
                self.draws.stamp(&mut self.payload);
                return Value::Bytes(self.payload.clone());
            }
            Arg::Digits(groups) => {
                let mut text = Vec::with_capacity(groups * 12);
                digit_groups(self.draws.rng(), groups, &mut text);
                return Value::Bytes(text);
            }
        };
        // The server prepares a statement again if a parameter is unsigned and its column is not.
        i64::try_from(number).map_or(Value::UInt(number), Value::Int)
    }
}

fn distinct(values: &[Value]) -> u64 {
    let is_first = |(at, value): &(usize, &Value)| !values[..*at].contains(value);
    values.iter().enumerate().filter(is_first).count() as u64
}

impl Call {
    /// Appends the statement with its parameters written in. None of them needs escaping.
    pub fn render(&self, plan: &Plan, out: &mut String) {
        let sql = &plan.statements[self.statement];
        let mut values = self.values.iter().zip(&sql.slots);
        for fragment in &sql.fragments {
            out.push_str(fragment);
            // Writing to a string cannot fail.
            let _ = match values.next() {
                Some((Value::Int(number), _)) => write!(out, "{number}"),
                Some((Value::UInt(number), _)) => write!(out, "{number}"),
                Some((Value::Bytes(text), slot)) => {
                    let quote = if slot.needs_quotes() { "'" } else { "" };
                    write!(out, "{quote}{}{quote}", str::from_utf8(text).unwrap_or(""))
                }
                _ => Ok(()),
            };
        }
    }

    /// Takes the values for the prepared statement, which has no parameter in a comment.
    pub fn take_parameters(&mut self, plan: &Plan) -> Params {
        let mut values = std::mem::take(&mut self.values);
        let mut slots = plan.statements[self.statement].slots.iter();
        values.retain(|_| slots.next() != Some(&Slot::InComment));
        Params::from(values)
    }
}
