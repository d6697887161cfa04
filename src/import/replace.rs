//! Replaces secrets, and on request all values, with made-up ones.
//!
//! A replacement depends on how many values were replaced before it, and on nothing of the value
//! but its outline. So equal values stay equal, and there is no hash against which to try guesses.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use jiff::ToSpan;
use rand::{RngExt, SeedableRng};
use regex::bytes::Regex;
use serde_json::Value as Json;

use super::shapes::hash;
use super::value::Value;
use crate::load::Rng;

const SECRET: &str = "passw(or)?d|passphrase|passcode|pwd|secret|token|credential|\
                      (api|access|private)[_-]?key|(^|[^a-z])(pass|pw)(hash)?($|[^a-z])";

/// The largest values of SQL's integer types. A replacement fits where its original does.
const LIMITS: [u64; 9] = [
    (1 << 7) - 1,
    (1 << 8) - 1,
    (1 << 15) - 1,
    (1 << 16) - 1,
    (1 << 23) - 1,
    (1 << 24) - 1,
    (1 << 31) - 1,
    (1 << 32) - 1,
    (1 << 63) - 1,
];

/// A secret shorter than this is too like other values to be looked for among them.
const DISTINCTIVE: usize = 6;

/// Whether a column, a field or a key is named as one that holds a secret.
pub(super) fn is_secret_name(name: impl AsRef<[u8]>) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(SECRET));
    NAME.is_match(name.as_ref())
}

/// As a URL with a password does, or a form or a serialised object with a secret's name.
pub(super) fn holds_secret(text: &[u8]) -> bool {
    static TEXT: LazyLock<Regex> = LazyLock::new(|| {
        let named = format!(r#"({SECRET})\w*\\?["']?\s*[=:;\x00-\x08\x80-\xff]"#);
        pattern(&format!(
            r"{named}|://[^/\s]*:[^/\s]*@|identified\s+(by|with)\s|bearer\s"
        ))
    });
    TEXT.is_match(text)
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("the pattern is valid")
}

pub(super) struct Replacer {
    /// Whether every value is replaced, and not only secrets.
    pub all: bool,
    /// By a value's hash: the seed of its replacement, and whether it is a secret.
    seeds: HashMap<u64, (u64, bool)>,
    taken: HashSet<u64>,
    next_seed: u64,
}

impl Replacer {
    pub fn new(all: bool) -> Self {
        Self {
            all,
            seeds: HashMap::new(),
            taken: HashSet::new(),
            next_seed: 0,
        }
    }

    /// For a value that is known to be a secret. Give all of these before any other value, so that
    /// they are recognised where else they stand.
    pub fn secret(&mut self, value: &mut Value) {
        value.change(&mut |leaf| {
            // Shorter numbers are counts and flags, such as `token_version`.
            if leaf.int().is_none_or(|int| int.unsigned_abs() >= 1000) {
                self.replace(leaf, true);
            }
        });
    }

    /// For any other value, which may still have a secret inside.
    pub fn ordinary(&mut self, value: &mut Value) {
        value.change(&mut |leaf| {
            let has_secret = holds_secret(leaf.bytes());
            let is_known = leaf.bytes().len() >= DISTINCTIVE && self.seeds.contains_key(&key(leaf));
            if has_secret || is_known || self.all {
                self.replace(leaf, has_secret && document(leaf).is_none());
            }
        });
    }

    /// Replaces a value whether or not all are.
    pub fn replace(&mut self, leaf: &mut Value, is_secret: bool) {
        if let Some(mut json) = document(leaf) {
            self.within(&mut json, is_secret);
            *leaf = Value::Text(json.to_string());
            return;
        }
        let original = key(leaf);
        if !self.seeds.contains_key(&original) {
            // A short value has few possible replacements, which may all be taken.
            for _ in 0..20 {
                self.next_seed += 1;
                let made = key(&make(leaf, self.next_seed, is_secret));
                if made != original && self.taken.insert(made) {
                    break;
                }
            }
            self.seeds.insert(original, (self.next_seed, is_secret));
        }
        let (seed, is_secret) = self.seeds[&original];
        *leaf = make(leaf, seed, is_secret);
    }

    /// The names of fields stay, since statements refer to them, unless they look like data.
    fn within(&mut self, json: &mut Json, is_secret: bool) {
        let mut replaced = |mut value| {
            match is_secret {
                true => self.secret(&mut value),
                false => self.ordinary(&mut value),
            }
            serde_json::from_str(&value.json()).unwrap_or_default()
        };
        match json {
            Json::String(text) => *json = replaced(Value::Text(std::mem::take(text))),
            Json::Number(number) => *json = replaced(Value::number(&number.to_string())),
            Json::Array(items) => items.iter_mut().for_each(|it| self.within(it, is_secret)),
            Json::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    self.within(&mut field, is_secret || is_secret_name(&name));
                    let is_name = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
                    let mut name = Value::Text(name);
                    if !is_name {
                        self.ordinary(&mut name);
                    }
                    fields.insert(String::from_utf8_lossy(name.bytes()).into_owned(), field);
                }
            }
            Json::Null | Json::Bool(_) => {}
        }
    }
}

fn key(leaf: &Value) -> u64 {
    match (leaf.int(), leaf) {
        (Some(int), _) => hash(int),
        (None, Value::Text(_) | Value::Bytes(_)) => hash(leaf.bytes()),
        (None, other) => hash(other),
    }
}

fn document(leaf: &Value) -> Option<Json> {
    let may_be = matches!(leaf.bytes().trim_ascii_start().first(), Some(b'{' | b'['));
    may_be.then(|| serde_json::from_slice(leaf.bytes()).ok())?
}

fn make(leaf: &Value, seed: u64, is_secret: bool) -> Value {
    let rng = &mut Rng::seed_from_u64(seed);
    if let Some(date) = leaf.date() {
        let seconds = rng.random_range(0..365 * 86_400).seconds();
        let new_year = date.first_of_year().start_of_day();
        return leaf.with_date(new_year.saturating_add(seconds));
    }
    match (leaf.int(), leaf) {
        (Some(int), Value::Int(_)) => Value::Int(like(int, rng)),
        (Some(int), _) => Value::Text(like(int, rng).to_string()),
        (_, Value::Number(number)) => Value::number(&digits_like(number, rng)),
        (_, Value::Text(text)) if text.contains('.') && text.parse::<f64>().is_ok() => {
            Value::Text(digits_like(text, rng))
        }
        (_, Value::Text(text)) => Value::Text(text_like(text, is_secret, rng)),
        (_, Value::Bytes(bytes)) => Value::Bytes(bytes.iter().map(|_| rng.random()).collect()),
        (_, other) => other.clone(),
    }
}

/// With as many digits. A single digit stays, as it is mostly a flag or a count.
fn like(int: i64, rng: &mut Rng) -> i64 {
    let size = int.unsigned_abs().min(i64::MAX as u64);
    if size < 10 {
        return int;
    }
    let low = 10_u64.pow(size.ilog10());
    let limit = LIMITS.into_iter().find(|limit| *limit >= size);
    rng.random_range(low..=limit.unwrap_or(size).min(low * 10 - 1)) as i64 * int.signum()
}

/// The number does not grow, so it stays within its type or its range. An exponent stays.
fn digits_like(number: &str, rng: &mut Rng) -> String {
    let (digits, exponent) = number.split_at(number.find(['e', 'E']).unwrap_or(number.len()));
    let mut is_smaller = false;
    let digit = |c: char| {
        if !c.is_ascii_digit() {
            return c;
        }
        let new = rng.random_range('0'..=if is_smaller { '9' } else { c });
        is_smaller |= new < c;
        new
    };
    digits.chars().map(digit).collect::<String>() + exponent
}

/// Hexadecimal text stays so, for `UNHEX` and UUIDs. Of another secret only the length is left.
fn text_like(text: &str, is_secret: bool, rng: &mut Rng) -> String {
    let is_hex = text.len() >= 16 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_time = text.len() == 8 && text.parse::<jiff::civil::Time>().is_ok();
    let character = |c: char| match c {
        '-' if is_hex => c,
        _ if is_hex => char::from_digit(rng.random_range(0..16), 16).unwrap_or('0'),
        '0'..='9' if is_time => rng.random_range('0'..='2'),
        ':' if is_time => c,
        _ if is_secret => rng.random_range('a'..='z'),
        'a'..='z' => rng.random_range('a'..='z'),
        'A'..='Z' => rng.random_range('A'..='Z'),
        '0'..='9' => rng.random_range('0'..='9'),
        _ => match c.len_utf8() {
            1 => c,
            2 => rng.random_range('à'..='ö'),
            3 => rng.random_range('ぁ'..='ん'),
            _ => rng.random_range('😀'..='🙏'),
        },
    };
    text.chars().map(character).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaced(replacer: &mut Replacer, text: &str) -> String {
        let mut value = Value::Text(text.to_owned());
        replacer.ordinary(&mut value);
        String::from_utf8(value.bytes().to_vec()).unwrap()
    }

    #[test]
    fn a_replacement_keeps_the_outline_and_depends_on_nothing_else_of_the_value() {
        let mut replacer = Replacer::new(true);
        let ada = replaced(&mut replacer, "Ada@example.org");
        assert!(pattern(r"^[a-z]{3}@[a-z]{7}\.[a-z]{3}$").is_match(ada.as_bytes()));
        assert_ne!(ada, replaced(&mut replacer, "Bob@example.org"));
        assert_eq!(ada, replaced(&mut replacer, "Ada@example.org"));
        assert_eq!(ada, replaced(&mut Replacer::new(true), "Eve@another.com"));
        let date = Value::Text(replaced(&mut replacer, "2024-02-29 23:59:59.5"));
        assert_eq!(date.date().unwrap().year(), 2024);
        let mut numbers = Value::List(vec![Value::Int(120), Value::Text("120".into())]);
        replacer.ordinary(&mut numbers);
        let numbers = Vec::from_iter(numbers.leaves().iter().filter_map(|it| it.int()));
        assert!(numbers[0] == numbers[1] && numbers[0] != 120 && numbers[0] <= 127);
    }

    #[test]
    fn a_secret_inside_a_value_is_always_replaced() {
        let mut replacer = Replacer::new(false);
        for text in [
            r#"{"user": {"name": "ada", "apiKey": "hunter2"}}"#,
            "user=ada&password=hunter2",
            "mysql://ada:hunter2@db/shop",
            r#"a:1:{s:8:"password";s:7:"hunter2";}"#,
            "hunter2",
        ] {
            assert!(!replaced(&mut replacer, text).contains("hunter2"), "{text}");
        }
        assert!(replaced(&mut replacer, r#"{"name": "ada", "token": "x"}"#).contains("ada"));
        assert_eq!(
            replaced(&mut replacer, "a secret garden"),
            "a secret garden"
        );
        assert!(is_secret_name("user_pass") && !is_secret_name("passenger"));
    }
}
