//! What is not cached, and what happens when the cache fails. MariaDB is the quicker to start.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use super::{HIT, OPS, ROWS, STAMP, cached, entries, group, stamp, with_cache};
use crate::support::{Sandbox, have, run};

/// A sandbox whose suite runs these groups on MariaDB.
fn mariadb(groups: &[String]) -> Option<Sandbox> {
    let sandbox = have("mariadbd").then(Sandbox::new)?;
    let server = "[mysql]\nbinary = 'mariadbd'\nargs = ['--innodb-log-file-size=16M']";
    sandbox.suite(&format!("{server}\n{OPS}{}", groups.concat()));
    Some(sandbox)
}

#[test]
fn small_data_a_failed_script_and_data_over_the_limit_are_not_cached() {
    let scripts = ["small", "failing", "large"];
    let groups = scripts.map(|it| group(it, &format!("setup = '{it}.sql'\nop = 'intact'")));
    let Some(sandbox) = mariadb(&groups) else {
        return;
    };
    sandbox.write("small.sql", "CREATE TABLE t SELECT 1 AS id");
    sandbox.write("failing.sql", format!("{ROWS}DROP TABLE absent;"));
    sandbox.write("large.sql", ROWS);
    let ran = cached(&sandbox, &["run", "small|failing"]).exits(3);
    assert!(ran.stderr.contains("1 of 2 cases failed"), "{ran:?}");

    let with = |name, value: &str| {
        let mut command = with_cache(sandbox.twinbench());
        run(command.env(name, value).args(["run", "large"]))
    };
    let ran = with("TWINBENCH_SEED_CACHE_SIZE", "1 MiB").exits(0);
    assert!(ran.stderr.contains("cache's limit of 1 MiB"), "{ran:?}");
    let unwritable = sandbox.path().join("large.sql/cache");
    let ran = with("TWINBENCH_SEED_CACHE_DIR", unwritable.to_str().unwrap()).exits(0);
    let warning = "warning: the seeded data is not cached";
    assert!(ran.stderr.contains(warning), "{ran:?}");
    assert!(entries(&sandbox).is_empty());

    for (name, value, why) in [
        ("TWINBENCH_SEED_CACHE_SIZE", "lots", "not a size"),
        ("TWINBENCH_SEED_CACHE_DIR", "cache", "not an absolute path"),
    ] {
        let ran = with(name, value).exits(2);
        assert!(
            ran.stderr.contains(name) && ran.stderr.contains(why),
            "{ran:?}"
        );
    }
}

#[test]
fn data_that_rots_unseen_is_seeded_again_and_replaced() {
    let Some(sandbox) = mariadb(&[group("a", "setup = 'setup.sql'\nop = 'intact'")]) else {
        return;
    };
    sandbox.write("setup.sql", format!("{STAMP}{ROWS}"));
    let measure = || {
        let ran = cached(&sandbox, &["run", "--json"]).exits(0);
        (stamp(&ran.json(), "a/intact"), ran.stderr)
    };
    let (first, _) = measure();
    let path = entries(&sandbox)[0].join("data/sbtest/t.ibd");
    let changed = fs::metadata(&path).unwrap().modified().unwrap();
    let file = File::options().write(true).open(&path).unwrap();
    file.write_all_at(&[0x55; 200_000], 100_000).unwrap();
    file.set_modified(changed).unwrap();

    let (second, said) = measure();
    assert_ne!(second, first);
    assert!(
        said.contains("seeded again") && !said.contains(HIT),
        "{said}"
    );
    assert_eq!(measure().0, second);
}

#[test]
fn large_built_in_tables_come_whole_from_the_cache_after_a_case_that_drains_them() {
    let keys = "op = 'oltp_delete'\nrows = 250_000";
    let Some(sandbox) = mariadb(&[group("first", keys), group("second", keys)]) else {
        return;
    };
    // `oltp_delete` fails on a row that is already gone.
    let said = cached(&sandbox, &["run"]).exits(0).stderr;
    assert!(said.contains(&format!("{HIT} for second")), "{said}");
    assert!(!said.contains(&format!("{HIT} for first")), "{said}");
    assert_eq!(entries(&sandbox).len(), 1);
}
