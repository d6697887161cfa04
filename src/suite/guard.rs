//! Checks a user's scripts before any server starts. On the user's own server they must keep to the
//! run's prefix, since a suite that was written for a throwaway one would overwrite real data.

use regex::Regex;

use super::{Action, Body, Case, NamedFile, Piece, Template, redis_words};
use crate::server::Source;
use crate::store::Store;

/// Commands that change no data, and so may name any key.
#[rustfmt::skip]
const REDIS_READS: [&str; 38] = [
    "PING", "ECHO", "TIME", "DBSIZE", "INFO", "WAIT", "EXISTS", "TYPE", "TTL", "PTTL", "SCAN",
    "GET", "MGET", "GETRANGE", "STRLEN", "HGET", "HMGET", "HGETALL", "HEXISTS", "HLEN", "LRANGE",
    "LINDEX", "LLEN", "SMEMBERS", "SISMEMBER", "SCARD", "SRANDMEMBER", "ZRANGE", "ZREVRANGE",
    "ZRANGEBYSCORE", "ZSCORE", "ZRANK", "ZCARD", "XRANGE", "XREVRANGE", "XLEN", "EVAL_RO", "FCALL_RO",
];
const SQL_READS: [&str; 7] = [
    "SELECT", "SHOW", "DO", "BEGIN", "START", "COMMIT", "ROLLBACK",
];

const REMEDY: &str = "on your own server a run keeps to its own data, so begin the name of each \
                      key or table with ${prefix}";

pub(super) fn check_setup(setup: &NamedFile, store: Store, source: &Source) -> Result<(), String> {
    let (name, own) = (&setup.name, matches!(source, Source::Url(_)));
    if setup.text.trim().is_empty() {
        return Err(format!("the set-up script {name} is empty"));
    }
    if store == Store::Mysql {
        return match foreign_target(&setup.text) {
            Some(target) if own => Err(format!("{name} changes {target}; {REMEDY}")),
            _ if own && !setup.text.contains("${prefix}") => {
                Err(format!("{name} has no ${{prefix}}; {REMEDY}"))
            }
            _ => Ok(()),
        };
    }
    let lines = (1..).zip(setup.text.lines().map(str::trim));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let words = redis_words(&line.replace("${keys}", "1"));
        let words = words.map_err(|why| format!("{name}:{number}: {why}"))?;
        if own && strays(&words, store) {
            return Err(format!("{name}:{number} has no ${{prefix}}; {REMEDY}"));
        }
    }
    Ok(())
}

/// The first object that a statement of `sql` makes, changes or drops, and whose name is not ours.
fn foreign_target(sql: &str) -> Option<&str> {
    let statement = Regex::new(
        r"(?isx) (?: ^ | ; ) (?: \s | --[^\n]* | \#[^\n]* | /\*.*?\*/ )*
          (?: (?: CREATE | DROP | ALTER | RENAME ) \s+
              (?: TABLES? | VIEW | DATABASE | SCHEMA | PROCEDURE | FUNCTION | TRIGGER )
              (?: \s+ IF \s+ (?: NOT \s+ )? EXISTS )?
            | TRUNCATE (?: \s+ TABLE )?
            | (?: INSERT | REPLACE | UPDATE | DELETE ) (?: \s+ IGNORE )? (?: \s+ (?: INTO | FROM ) )?
          ) \s+ ( [^\s;(,]+ (?: \s*,\s* [^\s;(,]+ )* )",
    );
    let statement = statement.expect("the pattern is valid");
    let lists = statement
        .captures_iter(sql)
        .filter_map(|found| found.get(1));
    let mut names = lists
        .flat_map(|list| list.as_str().split(','))
        .map(str::trim);
    names.find(|name| !name.trim_start_matches('`').starts_with("${prefix}"))
}

pub(super) fn check_op(case: &Case) -> Result<(), String> {
    let (Source::Url(_), Body::Mix(members)) = (&case.server.source, &case.op.body) else {
        return Ok(());
    };
    for member in members {
        let Action::Script(script) = &member.action else {
            continue;
        };
        for words in script.steps.iter().map(|step| &step.words) {
            if strays(words, case.store()) || (case.tables > 0 && names_bare_sbtest(words)) {
                let name = &member.name;
                return Err(format!("the op {name:?} lacks ${{prefix}}; {REMEDY}"));
            }
        }
    }
    Ok(())
}

/// Whether a command may write, and names nothing of ours.
fn strays(words: &[Template], store: Store) -> bool {
    !is_read(words, store) && !words.iter().flatten().any(|it| *it == Piece::Prefix)
}

pub(super) fn is_read(words: &[Template], store: Store) -> bool {
    let reads: &[&str] = match store {
        Store::Redis => &REDIS_READS,
        Store::Mysql => &SQL_READS,
    };
    let Some(Piece::Text(text)) = words.iter().flatten().next() else {
        return false;
    };
    let verb = text.split_whitespace().next().unwrap_or_default();
    reads.iter().any(|read| read.eq_ignore_ascii_case(verb))
}

/// Whether a statement would use the user's `sbtest1` in place of the one loaded for it.
fn names_bare_sbtest(words: &[Template]) -> bool {
    let mut after_prefix = false;
    words.iter().flatten().any(|piece| {
        let ours = std::mem::replace(&mut after_prefix, *piece == Piece::Prefix);
        matches!(piece, Piece::Text(text)
            if text.match_indices("sbtest").any(|(at, _)| at > 0 || !ours))
    })
}

#[cfg(test)]
mod tests {
    use super::foreign_target;

    #[test]
    fn each_statement_of_a_set_up_script_must_change_only_what_is_ours() {
        let ours = "DROP TABLE IF EXISTS `${prefix}a`; CREATE TABLE ${prefix}a (id INT);\n\
                    INSERT INTO ${prefix}a SELECT id FROM orders ON DUPLICATE KEY UPDATE id = 1;\n";
        assert_eq!(foreign_target(ours), None);
        for stray in [
            "-- ${prefix}\ndrop table if exists orders",
            "DROP TABLE ${prefix}a, orders",
            "/* again */ TRUNCATE orders",
            "DELETE FROM orders WHERE 1",
            "UPDATE orders SET id = 1",
        ] {
            assert_eq!(
                foreign_target(&format!("{ours}{stray}")),
                Some("orders"),
                "{stray}"
            );
        }
    }
}
