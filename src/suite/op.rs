//! An operation as data: a weighted mix of built-in operations and users' scripts, or a closure.

use super::guard;
use crate::store::{Builtin, Closure, Store, mysql};

#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub name: String,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    /// A plain operation is a mix of one.
    Mix(Vec<Member>),
    Closure(Closure),
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: String,
    pub weight: u32,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// Its store looks it up by name.
    Builtin(Builtin),
    Script(Script),
}

/// Commands or statements that together count as one operation. Each is a round trip of its own in
/// MySQL's `prepared` driver; Redis gets them in one write.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Script {
    pub steps: Vec<Step>,
    /// Wraps the steps in BEGIN and COMMIT, or MULTI and EXEC.
    pub transaction: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    /// A Redis command's arguments, one template each. An SQL statement is a single template.
    pub words: Vec<Template>,
    pub expect: Expect,
}

pub(crate) type Template = Vec<Piece>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Text(String),
    /// `${key}`: from 1 to `keys` by the distribution, the same throughout one operation. Redis gets
    /// it as 12 zero-padded digits, MySQL as an integer.
    Key,
    /// `${other_key}`: like `Key`, but drawn afresh at each use.
    OtherKey,
    /// `${int:LOW-HIGH}`: uniform, both ends included.
    Int {
        low: u64,
        high: u64,
    },
    /// `${payload}`: `payload` bytes, different at each use.
    Payload,
    /// `${prefix}`: what this run's keys and tables begin with.
    Prefix,
}

/// What a right reply looks like. An error is never one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expect {
    /// The default: not nil and not an empty array; a row returned, or a row changed.
    Hit,
    /// Anything; what `Hit` would refuse is counted as a miss.
    HitOrMiss,
    /// Anything, and nothing counts as a miss.
    Any,
    /// This many rows returned or changed, or elements in an array.
    Rows(u64),
    /// The reply, or the first column of the first row, as text.
    Equals(String),
    /// The length in bytes of the reply, or of the first column of the first row.
    Length(u64),
    /// Like `Length`, with the case's payload.
    Payload,
}

impl Op {
    /// Whether it may change data. Scripts and closures are taken to, unless plainly reads.
    pub fn writes(&self) -> bool {
        match &self.body {
            Body::Closure(_) => true,
            Body::Mix(members) => members.iter().any(|member| match &member.action {
                Action::Builtin(builtin) => builtin.writes,
                Action::Script(script) => {
                    let redis_reads = |step: &Step| guard::is_read(&step.words, Store::Redis);
                    !(script.steps.iter().all(redis_reads) || mysql::only_reads(script))
                }
            }),
        }
    }
}
