//! An operation as data: a weighted mix of built-in operations and users' scripts, or a closure.

use std::fmt::{self, Display, Formatter};

use super::Distribution;

#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub name: String,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    /// A plain operation is a mix of one.
    Mix(Vec<Member>),
    /// The user's closure of the operation's name, on data that the store loads for it.
    Closure,
    /// The clients of a compatible command, on whatever data the server has.
    Emulated,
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

/// A line for each thing that a gate shows as a difference.
impl Display for Script {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        if self.transaction {
            lines.push("(one transaction)".to_owned());
        }
        lines.extend(self.steps.iter().map(ToString::to_string));
        f.write_str(&lines.join("\n"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    /// A Redis command's arguments, one template each. An SQL statement is a single template.
    pub words: Vec<Template>,
    pub expect: Expect,
}

/// As a suite spells it, but for quotes.
impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Key => "${key}".to_owned(),
            Piece::OtherKey => "${other_key}".to_owned(),
            Piece::Int { low, high } => format!("${{int:{low}-{high}}}"),
            Piece::Payload => "${payload}".to_owned(),
            Piece::Prefix => "${prefix}".to_owned(),
        };
        let words = self.words.iter().map(|it| it.iter().map(piece).collect());
        f.write_str(&words.collect::<Vec<String>>().join(" "))
    }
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

/// What a suite needs to know of a built-in operation to check a group that names it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Builtin {
    pub name: &'static str,
    pub data: Dataset,
    /// The default payload in bytes; `None` if the operation has none.
    pub payload: Option<u64>,
    /// Payloads that one operation sends or receives, such as 10 for MSET.
    pub values: u32,
    /// Whether several fit in one round trip, so that `depth` means something.
    pub batches: bool,
    pub writes: bool,
    /// Whether it can be part of a mix. One that drains or grows its data cannot.
    pub mixes: bool,
    /// The default distribution.
    pub distribution: Distribution,
}

/// What an operation works on, and so which of a group's size keys apply to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dataset {
    /// Nothing that a suite can size.
    None,
    /// `keys` keys, members or rows.
    Keys,
    /// `tables` sysbench tables of `rows` rows.
    Tables,
}

impl Op {
    /// The members of its mix; none for a closure.
    pub fn members(&self) -> &[Member] {
        match &self.body {
            Body::Mix(members) => members,
            _ => &[],
        }
    }

    /// The user's own scripts in it, each with its name.
    pub fn scripts(&self) -> impl Iterator<Item = (&str, &Script)> {
        self.members()
            .iter()
            .filter_map(|member| match &member.action {
                Action::Script(script) => Some((member.name.as_str(), script)),
                Action::Builtin(_) => None,
            })
    }
}
