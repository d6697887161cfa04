//! A user's commands or statements: their placeholders, and what a right reply looks like.

use super::node::{Node, Table, advice};
use super::{Expect, Piece, Script, Step, Template, quantity};
use crate::error::Result;
use crate::store::Store;

/// A script before it is known which store it is for.
pub(super) struct Written<'a> {
    steps: Vec<(Node<'a>, Expect)>,
    transaction: bool,
}

impl<'a> Written<'a> {
    pub fn read(op: &Table<'a>, run: Node<'a>) -> Result<Self> {
        let shared = op.read("expect", expect)?.unwrap_or(Expect::Hit);
        let mut steps = Vec::new();
        for item in run.some_items()? {
            let (line, own) = if item.is_table() {
                let step = item.table()?.only(&["run", "expect"], "in a step")?;
                (step.require("run", "a step")?, step.read("expect", expect)?)
            } else {
                (item, None)
            };
            template(line.text()?).map_err(|why| line.error(why))?;
            steps.push((line, own.unwrap_or_else(|| shared.clone())));
        }
        let transaction = op.read("transaction", Node::flag)?.unwrap_or(false);
        Ok(Self { steps, transaction })
    }

    pub fn script(&self, store: Store) -> Result<Script> {
        let step = |(line, expect): &(Node, Expect)| {
            let words = words(line.text()?, store).map_err(|why| line.error(why))?;
            let expect = expect.clone();
            Ok(Step { words, expect })
        };
        Ok(Script {
            steps: self.steps.iter().map(step).collect::<Result<_>>()?,
            transaction: self.transaction,
        })
    }
}

fn words(line: &str, store: Store) -> Result<Vec<Template>, String> {
    match (store, line.trim_end_matches([';', ' ', '\n'])) {
        (Store::Redis, _) => redis_words(line),
        (Store::Mysql, "") => Err("the statement is empty".to_owned()),
        (Store::Mysql, statement) => Ok(vec![template(statement)?]),
    }
}

/// Splits one Redis command as a shell would, and finds the placeholders in each word.
pub(crate) fn redis_words(line: &str) -> Result<Vec<Template>, String> {
    if line.contains('\n') {
        return Err("a command is one line; write several as a list".to_owned());
    }
    // The splitter would drop everything from a `#` on as a comment.
    let words = shlex::split(&line.replace('#', "\0"));
    let words = words.ok_or("the command has a quote that is never closed")?;
    if words.first().is_none_or(String::is_empty) {
        return Err("the command is empty".to_owned());
    }
    let word = |word: &String| template(&word.replace('\0', "#"));
    words.iter().map(word).collect()
}

/// `$${` stands for a plain `${`.
fn template(mut rest: &str) -> Result<Template, String> {
    let mut pieces = Vec::new();
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        text.push_str(before);
        if before.ends_with('$') {
            text.push('{');
            rest = after;
            continue;
        }
        let closed = after.split_once('}');
        let (name, after) = closed.ok_or("a placeholder's `${` is never closed")?;
        if !text.is_empty() {
            pieces.push(Piece::Text(std::mem::take(&mut text)));
        }
        pieces.push(placeholder(&name.trim().to_lowercase())?);
        rest = after;
    }
    text.push_str(rest);
    if !text.is_empty() || pieces.is_empty() {
        pieces.push(Piece::Text(text));
    }
    Ok(pieces)
}

fn placeholder(name: &str) -> Result<Piece, String> {
    match name {
        "key" => Ok(Piece::Key),
        "other_key" => Ok(Piece::OtherKey),
        "payload" => Ok(Piece::Payload),
        "prefix" => Ok(Piece::Prefix),
        _ if name.starts_with("int") => range(name).ok_or_else(|| {
            format!("${{{name}}} must be like ${{int:1-100}}: two whole numbers, the lower first")
        }),
        _ => {
            let valid = ["key", "other_key", "payload", "prefix", "int:LOW-HIGH"];
            let advice = advice(name, valid);
            Err(format!("unknown placeholder ${{{name}}}; {advice}"))
        }
    }
}

fn range(name: &str) -> Option<Piece> {
    let (low, high) = name.strip_prefix("int:")?.split_once('-')?;
    let (low, high) = (quantity::count(low).ok()?, quantity::count(high).ok()?);
    (low <= high).then_some(Piece::Int { low, high })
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
            crate::error::Error::usage(format_args!(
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
