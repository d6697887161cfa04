//! Which words of a command are secrets, and which are data rather than names.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::Role;
use super::patterns::parts;
use super::template::{Call, Scripts, Word};
use crate::import::replace::{Replacer, is_secret_name};
use crate::import::value::Value;

/// A pattern's words are taken for names, like those of tables, if this many keys share them.
const SHARED_BY: usize = 10;

/// The numbers in these commands are positions, amounts and times.
const POSITIONAL: &str = "lrange ltrim lindex lpop rpop spop srandmember zrange zrevrange zpopmin \
    zpopmax zremrangebyrank getrange bitcount expire pexpire incrby decrby scan sscan hscan zscan";

pub(super) fn replace(calls: &mut [&mut Call], scripts: &Scripts, replacer: &mut Replacer) {
    for call in calls.iter_mut() {
        replace_secrets(call, scripts, replacer);
    }
    let names = names(calls, scripts);
    for call in calls {
        let is_positional = call.command.is(POSITIONAL);
        let mut follows_keyword = false;
        for (at, word) in call.words.iter_mut().enumerate() {
            let is_setting = |value: &Value| {
                let is_end = str::from_utf8(value.bytes()).is_ok_and(|it| it.ends_with("inf"));
                (is_end && value.bytes().len() <= 4)
                    || (value.int().is_some() && (is_positional || follows_keyword))
            };
            match word.role {
                Role::Fixed(_) => {}
                Role::Key(_) => replace_parts(word, |part, _| {
                    if !names.contains(part.bytes()) {
                        replacer.ordinary(part);
                    }
                }),
                Role::Value => word.change(|value| {
                    if !is_setting(value) && !names.contains(value.bytes()) {
                        replacer.ordinary(value);
                    }
                }),
            }
            follows_keyword = at > 0 && matches!(word.role, Role::Fixed(_));
        }
        if replacer.all {
            call.words.iter_mut().for_each(|it| hide_words(it, &names));
        }
    }
}

/// A secret is what follows a name for one: in a key, or as the next argument. With such a name in
/// a key's pattern or in a script, all arguments are.
fn replace_secrets(call: &mut Call, scripts: &Scripts, replacer: &mut Replacer) {
    let mut patterns = call.words.iter().filter_map(Word::pattern);
    let all =
        patterns.any(is_secret_name) || call.script(scripts).is_some_and(|it| is_secret_name(it.1));
    // Backwards, so that a name is seen before it may be replaced itself.
    for at in (1..call.words.len()).rev() {
        let (before, rest) = call.words.split_at_mut(at);
        let word = &mut rest[0];
        if word.role == Role::Value {
            for (value, previous) in word.values.iter_mut().zip(&before[at - 1].values) {
                let mut previous = previous.leaves().into_iter().cycle();
                value.change(&mut |leaf| {
                    let is_named = previous.next().is_some_and(|it| is_secret_name(it.bytes()));
                    if is_named || (all && !is_secret_name(leaf.bytes())) {
                        replacer.secret(leaf);
                    }
                });
            }
        } else if let Some(pattern) = word.pattern().map(str::to_owned) {
            replace_parts(word, |part, before| {
                let is_word = parts(pattern.as_bytes()).any(|it| it.0 == part.bytes());
                if !is_word && is_secret_name(before) {
                    replacer.secret(part);
                }
            });
        }
    }
}

/// `replace` gets each part of each key, and all that comes before it there.
fn replace_parts(word: &mut Word, mut replace: impl FnMut(&mut Value, &[u8])) {
    word.change(|key| {
        let mut new = Vec::new();
        for (part, separator) in parts(key.bytes()) {
            let mut part = Value::string(part.to_vec());
            replace(&mut part, &new);
            new.extend([part.bytes(), separator].concat());
        }
        *key = Value::string(new);
    });
}

/// The words that many keys share, and those that scripts spell out.
fn names(calls: &[&mut Call], scripts: &Scripts) -> BTreeSet<Vec<u8>> {
    let mut keys = BTreeMap::<&str, BTreeSet<&Value>>::new();
    for word in calls.iter().flat_map(|call| &call.words) {
        if let Some(known) = word.pattern().map(|it| keys.entry(it).or_default()) {
            for key in word.values.iter().flat_map(Value::leaves) {
                known.extend((known.len() < SHARED_BY).then_some(key));
            }
        }
    }
    keys.retain(|_, keys| keys.len() == SHARED_BY);
    let shared = keys
        .keys()
        .flat_map(|it| parts(it.as_bytes()).map(|it| it.0));
    let used = calls.iter().filter_map(|call| call.script(scripts));
    let is_break = |byte: &u8| !byte.is_ascii_alphabetic() && *byte != b'_';
    let spelled = used.flat_map(|(_, text)| text.split(is_break));
    shared.chain(spelled).map(<[u8]>::to_vec).collect()
}

/// Operations are named after patterns, so a word that is no name must go from those too.
fn hide_words(word: &mut Word, names: &BTreeSet<Vec<u8>>) {
    let Role::Key(pattern) = &mut word.role else {
        return;
    };
    let is_name = |part: &[u8]| part == b"*" || part.is_empty() || names.contains(part);
    if !parts(pattern.as_bytes()).all(|(part, _)| is_name(part)) {
        let key = word.values[0].leaves()[0].bytes();
        let words = parts(key).filter(|(part, _)| !part.iter().any(u8::is_ascii_digit));
        let words: Vec<_> = words.map(|it| String::from_utf8_lossy(it.0)).collect();
        *pattern = words.join(":");
    }
}
