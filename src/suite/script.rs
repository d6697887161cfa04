//! A user's commands or statements: their placeholders, and what a right reply looks like.

use super::node::{Node, TomlTable};
use crate::base::error::Result;
use crate::model::{Expect, Script, Step, Store};
use crate::stores;

/// A script before it is known which store it is for.
pub(super) struct Written<'a> {
    steps: Vec<(Node<'a>, Expect)>,
    transaction: bool,
}

impl<'a> Written<'a> {
    pub fn read(op: &TomlTable<'a>, run: Node<'a>) -> Result<Self> {
        let shared = op.read("expect", expect)?.unwrap_or(Expect::Hit);
        let mut steps = Vec::new();
        for item in run.some_items()? {
            let (line, own) = if item.is_table() {
                let step = item.table()?.only(&["run", "expect"], "in a step")?;
                (step.require("run", "a step")?, step.read("expect", expect)?)
            } else {
                (item, None)
            };
            stores::template(line.text()?).map_err(|why| line.error(why))?;
            steps.push((line, own.unwrap_or_else(|| shared.clone())));
        }
        let transaction = op.read("transaction", Node::flag)?.unwrap_or(false);
        Ok(Self { steps, transaction })
    }

    pub fn script(&self, store: Store) -> Result<Script> {
        let step = |(line, expect): &(Node, Expect)| {
            let words = stores::adapter(store)
                .parse_step(line.text()?)
                .map_err(|why| line.error(why))?;
            let expect = expect.clone();
            Ok(Step { words, expect })
        };
        Ok(Script {
            steps: self.steps.iter().map(step).collect::<Result<_>>()?,
            transaction: self.transaction,
        })
    }
}

fn expect(node: Node) -> Result<Expect> {
    if !node.is_table() {
        let named = [
            ("hit", &Expect::Hit),
            ("hit_or_miss", &Expect::HitOrMiss),
            ("any", &Expect::Any),
            ("payload", &Expect::Payload),
        ];
        let (_, expect) = node.choice(&named, |(name, _)| name).map_err(|error| {
            crate::base::error::Error::usage(format_args!(
                "{error} (an exact reply is written {{ equals = \"OK\" }})"
            ))
        })?;
        return Ok(expect.clone());
    }
    let table = node.table()?;
    let table = table.only(&["rows", "equals", "length"], "in `expect`")?;
    match (table.get("rows"), table.get("equals"), table.get("length")) {
        (Some(rows), None, None) => Ok(Expect::Rows(rows.count(0..=u64::MAX)?)),
        (None, Some(text), None) => Ok(Expect::Equals(text.raw()?)),
        (None, None, Some(length)) => Ok(Expect::Length(length.size(u64::MAX)?)),
        _ => Err(node.error("`expect` takes exactly one of `rows`, `equals` and `length`")),
    }
}
