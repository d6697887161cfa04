//! Passwords, and how they are kept out of text.

use std::fmt::{self, Debug, Formatter};
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A password, which cannot be printed by accident.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Secret(String);

impl Secret {
    pub fn new(password: impl Into<String>) -> Self {
        Self(password.into())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl Debug for Secret {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// `text` without the passwords in it.
pub(crate) fn scrub(text: &str) -> String {
    static SQL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im);\s*$|^\s*(select|insert|update|delete|create)\s")
            .expect("the pattern is valid")
    });
    match SQL.is_match(text) {
        true => sql_without_passwords(text),
        false => without_passwords(text),
    }
}

/// Cuts each line short after a word that a password may follow.
fn without_passwords(text: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"pass(word)?\b|(master|primary|\b)auth\b|\bidentified\b|^\W*(acl set)?user\s";
        Regex::new(&format!("(?im)({words}).*$")).expect("the pattern is valid")
    });
    SECRET.replace_all(text, "$1 ***").into_owned()
}

/// Hides only the quoted text after such a word, since `password` is also a common column.
fn sql_without_passwords(text: &str) -> String {
    const LITERAL: &str = r#"'(\\.|[^'\\])*'|"(\\.|[^"\\])*""#;
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let rest = format!(r"(?i)(password|identified)\b({LITERAL}|[^;])*");
        [&rest, LITERAL].map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [rest_of_statement, literal] = &*PATTERNS;
    let hide = |rest: &Captures<'_>| literal.replace_all(&rest[0], "'***'").into_owned();
    rest_of_statement.replace_all(text, hide).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_cut_and_other_lines_are_kept() {
        for line in [
            "requirepass hunter2",
            "--masterauth hunter2",
            "tls-key-file-pass hunter2",
            "user app on >hunter2",
            "--user app on >hunter2",
            "ACL SETUSER app on >hunter2",
            "report_password = hunter2",
            "CREATE USER a IDENTIFIED BY 'hunter2';",
        ] {
            let text = without_passwords(&format!("CREATE TABLE authors (id INT);\n{line}\nhz 5"));
            assert!(!text.contains("hunter2"), "{text}");
            assert!(text.starts_with("CREATE TABLE authors (id INT);\n") && text.ends_with("hz 5"));
        }
    }

    #[test]
    fn sql_loses_its_passwords_and_keeps_what_follows_a_column_of_that_name() {
        for statement in [
            "CREATE USER a IDENTIFIED BY 'hunter2'",
            "CREATE USER a IDENTIFIED WITH p\n BY \"x;\\\"hunter2\"",
            "SET PASSWORD FOR 'a'@'%' = 'it''s;hunter2'",
            "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD='hunter2'",
        ] {
            let text = sql_without_passwords(&format!("{statement};\nSELECT 'kept'"));
            assert!(
                !text.contains("hunter2") && text.ends_with("'kept'"),
                "{text}"
            );
        }
        let table = "CREATE TABLE users (id INT, password CHAR(60), KEY (email));";
        assert_eq!(sql_without_passwords(table), table);
    }
}
