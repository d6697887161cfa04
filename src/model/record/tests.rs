//! The published schema, and the records of earlier releases.

use serde_json::Value;

use super::*;

/// Run with `UPDATE_SCHEMA=1` to rewrite the file.
#[test]
fn the_published_schema_is_that_of_these_types() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/record.schema.json");
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Record)).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    assert!(
        parse(&std::fs::read_to_string(path).unwrap()) == parse(&schema),
        "{path} is out of date"
    );
}

/// The fixtures are real files, and are never edited. A new format adds its own.
#[test]
fn stored_records_and_suites_of_every_format_open_whole() {
    fn assert_kept(stored: &Value, read: &Value, at: &str) {
        match stored {
            Value::Object(fields) => fields
                .iter()
                .for_each(|(name, field)| assert_kept(field, &read[name], &format!("{at}.{name}"))),
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
                assert_kept(item, &read[index], &format!("{at}[{index}]"))
            }),
            _ => assert_eq!(stored, read, "{at}"),
        }
    }
    for format in 1..=FORMAT {
        let folder = format!(
            "{}/tests/fixtures/format-{format}",
            env!("CARGO_MANIFEST_DIR")
        );
        let suite = crate::suite::load(
            Some(&format!("{folder}/suite.toml")),
            "",
            &Default::default(),
        )
        .unwrap();
        for name in ["run", "gate"] {
            let path = format!("{folder}/{name}.json");
            let stored = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            let record = crate::history::read(path.as_ref()).unwrap();
            assert_kept(&stored, &serde_json::to_value(&record).unwrap(), name);
            // A changed id or identity would cut every stored trend in two.
            for case in &record.cases {
                let same =
                    |now: &crate::model::Case| now.id == case.id && now.identity() == case.identity;
                assert!(suite.cases.iter().any(same), "{}", case.id);
            }
        }
    }
}
