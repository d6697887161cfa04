//! `twinbench history`, against a local bare repository.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::report::{save, synthetic};
use crate::support::{Ran, Sandbox, run, succeed};

/// A bare repository with one commit on `main`, and shallow clones `a` and `b` as CI makes them.
struct Remote(Sandbox);

impl Remote {
    fn new() -> Self {
        let remote = Self(Sandbox::new());
        remote.0.write("source/src/file", "text");
        remote.git("source", "init -q -b main");
        remote.git("source", "add .");
        remote.git(
            "source",
            "-c user.name=test -c user.email=test@localhost commit -qm first",
        );
        remote.git(".", "clone -q --bare source remote.git");
        let url = url::Url::from_file_path(remote.0.path().join("remote.git")).unwrap();
        for clone in ["a", "b"] {
            remote.git(".", &format!("clone -q --depth 1 {url} {clone}"));
            remote.git(clone, "config user.useConfigOnly true");
        }
        remote
    }

    fn within(&self, dir: &str, mut command: Command) -> Command {
        command.current_dir(self.0.path().join(dir));
        command
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    fn git(&self, dir: &str, args: &str) -> String {
        succeed(
            self.within(dir, self.0.command("git"))
                .args(args.split(' ')),
        )
        .stdout
    }

    fn history(&self, dir: &str, args: &str) -> Ran {
        run(self
            .within(dir, self.0.twinbench())
            .arg("history")
            .args(args.split(' ')))
    }

    /// Gives the folder `dir` record `n`, and returns its path from the output folder.
    fn measure(&self, dir: &str, n: u32) -> String {
        let record = synthetic::record(n, vec![synthetic::case("g/get", 1e5)]);
        format!(
            "runs/{}",
            save(&self.0, &format!("{dir}/.twinbench"), &record)
        )
    }

    fn stored(&self) -> Vec<String> {
        let names = self.git("remote.git", "ls-tree -r --name-only twinbench-data");
        names.lines().map(str::to_owned).collect()
    }

    fn hook(&self, path: &str, script: &str) {
        let hook = self.0.write(path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    }
}

#[test]
fn records_go_to_a_new_branch_and_come_back_with_the_checkout_untouched() {
    let remote = Remote::new();
    assert!(
        remote
            .history("b", "fetch")
            .exits(0)
            .stdout
            .contains("no branch twinbench-data yet")
    );
    let name = remote.measure("a/src", 1);
    remote.0.write("a/src/.twinbench/runs/cut.json", "{");
    remote.0.write("a/src/file", "staged");
    remote.git("a", "add src/file");
    let state =
        || ["status --porcelain", "for-each-ref", "diff --cached"].map(|a| remote.git("a", a));
    let before = state();

    let pushed = remote.history("a/src", "push").exits(0);
    assert!(pushed.stdout.contains("added 1 record ") && pushed.stderr.contains("cut.json"));
    assert!(
        remote
            .history("a/src", "push")
            .exits(0)
            .stdout
            .contains("added 0 records")
    );
    assert_eq!(state(), before);
    assert_eq!(remote.stored(), [name.as_str()]);

    assert!(
        remote
            .history("b", "fetch")
            .exits(0)
            .stdout
            .contains("fetched 1 record ")
    );
    let bytes =
        |dir: &str| fs::read(remote.0.path().join(dir).join(".twinbench").join(&name)).unwrap();
    assert_eq!(bytes("b"), bytes("a/src"));
}

#[test]
fn a_writer_that_loses_the_race_tries_again() {
    let remote = Remote::new();
    let mut names = Vec::new();
    // First while the branch is being created, then while it is being extended.
    for n in [1, 3] {
        names.extend([remote.measure("a", n), remote.measure("b", n + 1)]);
        let program = env!("CARGO_BIN_EXE_twinbench");
        let cut_in = format!("rm \"$0\"; unset GIT_DIR; cd ../b && '{program}' history push");
        remote.hook("a/.git/hooks/pre-push", &cut_in);
        remote.history("a", "push").exits(0);
        assert_eq!(remote.stored(), names);
    }
}

#[test]
fn two_writers_at_once_lose_nothing() {
    let remote = &Remote::new();
    std::thread::scope(|scope| {
        for (clone, numbers) in [("a", 0..4), ("b", 4..8)] {
            scope.spawn(move || {
                for n in numbers {
                    remote.measure(clone, n);
                    remote.history(clone, "push").exits(0);
                }
            });
        }
    });
    assert_eq!(remote.stored().len(), 8);
}

#[test]
fn a_stored_record_is_never_changed() {
    let remote = Remote::new();
    let name = remote.measure("a", 1);
    remote.history("a", "push").exits(0);
    let tip = remote.git("remote.git", "rev-parse twinbench-data");
    let other = synthetic::record(1, Vec::new()).to_string();
    let path = remote.0.write(&format!("b/.twinbench/{name}"), &other);
    remote.history("b", "push").exits(0);
    remote.history("b", "fetch").exits(0);
    assert_eq!(remote.git("remote.git", "rev-parse twinbench-data"), tip);
    assert_eq!(fs::read_to_string(path).unwrap(), other);
}

#[test]
fn a_branch_of_code_a_bad_name_and_a_refusal_are_errors_that_say_why() {
    let remote = Remote::new();
    remote.measure("a", 1);
    assert!(
        remote
            .history("a", "push --branch main")
            .exits(2)
            .stderr
            .contains("other files")
    );
    assert!(
        remote
            .history("a", "push --branch a..b")
            .exits(2)
            .stderr
            .contains("not a branch")
    );
    assert!(
        remote
            .history("a", "fetch --remote nowhere")
            .exits(3)
            .stderr
            .contains("nowhere")
    );
    remote.hook(
        "remote.git/hooks/pre-receive",
        "echo read-only today; exit 1",
    );
    assert!(
        remote
            .history("a", "push")
            .exits(3)
            .stderr
            .contains("read-only today")
    );
    assert_eq!(remote.git("remote.git", "rev-list --all --count"), "1\n");
}
