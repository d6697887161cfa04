//! The placeholders in a user's command or statement.

use crate::base::quantity;
use crate::base::text::advice;
use crate::model::{Piece, Template};

/// `$${` stands for a plain `${`.
pub(crate) fn template(mut rest: &str) -> Result<Template, String> {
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
