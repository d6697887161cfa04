//! Checks a user's scripts before any server starts. On the user's own server they must keep to the
//! run's prefix, since a suite that was written for a throwaway one would overwrite real data.

use regex::Regex;

use crate::model::{Case, Piece, ServerSpec, SetupScript, Source, Template};
use crate::stores::adapter::REMEDY;

const SQL_READS: [&str; 7] = [
    "SELECT", "SHOW", "DO", "BEGIN", "START", "COMMIT", "ROLLBACK",
];

pub(super) fn check_setup(setup: &SetupScript, spec: &ServerSpec) -> Result<(), String> {
    let name = &setup.name;
    match foreign_target(&setup.text()) {
        _ if !matches!(spec.source, Source::Url(_)) => Ok(()),
        Some(target) => Err(format!("{name} changes {target}; {REMEDY}")),
        None if !setup.text().contains("${prefix}") => {
            Err(format!("{name} has no ${{prefix}}; {REMEDY}"))
        }
        None => Ok(()),
    }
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
    let own = matches!(case.server().source, Source::Url(_));
    let strays = |words: &[Template]| {
        let is_ours = words.iter().flatten().any(|it| *it == Piece::Prefix);
        !(is_ours || is_read(words)) || (case.tables > 0 && names_bare_sbtest(words))
    };
    match case
        .op
        .scripts()
        .find(|(_, script)| own && script.steps.iter().any(|it| strays(&it.words)))
    {
        Some((name, _)) => Err(format!("the op {name:?} lacks ${{prefix}}; {REMEDY}")),
        None => Ok(()),
    }
}

fn is_read(words: &[Template]) -> bool {
    let Some(Piece::Text(text)) = words.iter().flatten().next() else {
        return false;
    };
    let verb = text.split_whitespace().next().unwrap_or_default();
    SQL_READS.iter().any(|read| read.eq_ignore_ascii_case(verb))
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
