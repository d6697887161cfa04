//! Puts what is under test in a case into words, so that the gate can say how two sides differ.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use sha2::{Digest, Sha256};

use super::protocol::{Listed, Settings};
use crate::record;
use crate::server::{ServerSpec, Source};
use crate::store::Store;
use crate::suite::{Action, Body, Case, Piece, Script};

/// A larger program is told from another by its size, which is quicker than reading it.
const DIGEST_LIMIT: u64 = 1 << 20;

/// `declared` are the same cases, read without the variables that replace a server's source.
pub(super) fn list(cases: &[Case], declared: &[Case], root: Option<&Path>) -> Vec<Listed> {
    let declared: HashMap<_, _> = declared.iter().map(|case| (&case.id, case)).collect();
    let mut numbers = HashMap::new();
    let mut servers = HashMap::new();
    let mut listed = Vec::new();
    for case in cases {
        let [settings, declared] = [case, declared.get(&case.id).unwrap_or(&case)].map(|case| {
            let server = servers.entry(case.server.clone());
            let mut settings = server.or_insert_with_key(|s| of_server(s, root)).clone();
            settings.extend(of_work(case));
            settings
        });
        let next = numbers.len();
        listed.push(Listed {
            case: record::Case::describe(case),
            threshold: case.threshold,
            server: *numbers.entry(&case.server).or_insert(next),
            time_ns: case.time.map(|time| time.as_nanos() as u64),
            settings,
            declared,
        });
    }
    listed
}

fn of_server(spec: &ServerSpec, root: Option<&Path>) -> Settings {
    let source = match &spec.source {
        Source::Version(version) => format!("version {version}"),
        Source::Image(image) => format!("image {image}"),
        Source::Binary(path) => format!("binary {}", program(path, root)),
        Source::Url(endpoint) => format!("url {}", endpoint.address),
    };
    let mut settings = vec![("server", source)];
    // The user's own server is taken as it is.
    if !matches!(spec.source, Source::Url(_)) {
        let flags = spec.args.join(" ").replace(" --", "\n--");
        settings.push(("args", without_passwords(&flags)));
        settings.extend((spec.config.iter()).map(|file| ("config", without_passwords(&file.text))));
    }
    let store = spec.store.name();
    let named = |(what, text)| (format!("{store} {what}"), text);
    settings.into_iter().map(named).collect()
}

fn program(path: &Path, root: Option<&Path>) -> String {
    let name = root.and_then(|root| path.strip_prefix(root).ok());
    let name = name.unwrap_or(path).display();
    match fs::metadata(path).map(|file| file.len()) {
        Ok(size) if size > DIGEST_LIMIT => format!("{name} ({size} bytes)"),
        Ok(_) => format!("{name} ({})", digest(&fs::read(path).unwrap_or_default())),
        Err(_) => name.to_string(),
    }
}

/// Twelve hexadecimal digits of SHA-256.
pub(super) fn digest(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest[..6].iter().map(|b| format!("{b:02x}")).collect()
}

fn of_work(case: &Case) -> Settings {
    let group = &case.group;
    let without_passwords = match case.server.store {
        Store::Redis => without_passwords,
        Store::Mysql => sql_without_passwords,
    };
    let mut settings = Settings::new();
    settings.insert(format!("{group}: driver"), case.driver.name().to_owned());
    settings.insert(format!("{group}: threads"), case.threads.to_string());
    let threshold = format!("{:.1}%", case.threshold * 100.0);
    settings.insert(format!("{group}: threshold"), threshold);
    if let Some(setup) = &case.setup {
        settings.insert(format!("{group}: setup"), without_passwords(&setup.text));
    }
    if let Body::Mix(members) = &case.op.body {
        for member in members {
            if let Action::Script(script) = &member.action {
                let what = format!("{group}: op {}", member.name);
                settings.insert(what, without_passwords(&statements(script)));
            }
        }
    }
    settings
}

fn statements(script: &Script) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Key => "${key}".to_owned(),
        Piece::OtherKey => "${other_key}".to_owned(),
        Piece::Int { low, high } => format!("${{int:{low}-{high}}}"),
        Piece::Payload => "${payload}".to_owned(),
        Piece::Prefix => "${prefix}".to_owned(),
    };
    let mut lines = Vec::new();
    if script.transaction {
        lines.push("(one transaction)".to_owned());
    }
    for step in &script.steps {
        let words = step.words.iter().map(|w| w.iter().map(piece).collect());
        lines.push(words.collect::<Vec<String>>().join(" "));
    }
    lines.join("\n")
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
