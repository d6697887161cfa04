//! As much of a GitHub runner as our workflows use. `run` steps are run as they are written, other
//! people's actions are stood in for, and anything unknown is a panic rather than a guess.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::Value;

use super::{ours, read};
use crate::support::{Sandbox, run, succeed};

/// The name under which workflows use this repository's `action.yml`.
pub const ACTION: &str = "some-one/twinbench@v1";

/// A folder of the sandbox for programs that stand in for a runner's, where git does not see it.
pub const STAND_INS: &str = ".git/bin";

/// One run of a workflow.
pub struct Runner<'a> {
    sandbox: &'a Sandbox,
    workflow: Value,
    /// What `${{ … }}` expressions come to.
    pub context: BTreeMap<String, String>,
    /// Whether the action's cache has the program under test.
    pub is_cached: bool,
    dir: tempfile::TempDir,
}

/// One job's machine, and what happened on it.
pub struct Job {
    pub passed: bool,
    pub log: String,
    dir: PathBuf,
}

impl Job {
    pub fn summary(&self) -> String {
        read(self.dir.join("summary"))
    }

    #[track_caller]
    pub fn passes(self, expected: bool) -> Self {
        assert_eq!(self.passed, expected, "{}", self.log);
        self
    }

    fn workspace(&self) -> PathBuf {
        self.dir.join("workspace")
    }
}

impl<'a> Runner<'a> {
    /// Runs `workflow` of the sandbox's repository on the commit that is checked out there.
    pub fn new(sandbox: &'a Sandbox, workflow: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        for name in ["action", "artifacts"] {
            fs::create_dir(dir.path().join(name)).unwrap();
        }
        let mut runner = Self {
            sandbox,
            workflow: yaml(&sandbox.path().join(workflow)),
            context: BTreeMap::new(),
            is_cached: true,
            dir,
        };
        runner.set("github.action_path", runner.action_source().display());
        runner.copy(&ours("action"), &runner.action_source().join("action"));
        for empty in ["merge_group.base_sha", "merge_group.head_ref"] {
            runner.set(&format!("github.event.{empty}"), "");
        }
        runner.set("github.token", "token");
        runner.set("github.action_repository", "");
        runner.set("github.server_url", "");
        runner
    }

    pub fn set(&mut self, expression: &str, value: impl ToString) {
        self.context.insert(expression.into(), value.to_string());
    }

    /// Where the action's source would have been unpacked.
    pub fn action_source(&self) -> PathBuf {
        self.dir.path().join("action")
    }

    pub fn artifact(&self, name: &str) -> PathBuf {
        self.dir.path().join("artifacts").join(name)
    }

    /// Runs a job once for each of its shards.
    pub fn matrix(&mut self, name: &str) -> Vec<Job> {
        let shards = &self.workflow["jobs"][name]["strategy"]["matrix"]["shard"];
        let shards = shards.as_array().unwrap().clone();
        self.set("strategy.job-total", shards.len());
        let job = |shard| {
            self.set("matrix.shard", shard);
            self.job(name)
        };
        shards.iter().map(job).collect()
    }

    pub fn job(&mut self, name: &str) -> Job {
        self.job_of(self.workflow["jobs"][name]["steps"].clone())
    }

    pub fn job_of(&mut self, steps: Value) -> Job {
        let dir = tempfile::tempdir_in(self.dir.path()).unwrap().keep();
        let mut job = Job {
            passed: true,
            log: String::new(),
            dir,
        };
        fs::create_dir(job.workspace()).unwrap();
        for file in ["summary", "path"] {
            fs::write(job.dir.join(file), "").unwrap();
        }
        self.set("github.workspace", job.workspace().display());
        self.set("runner.temp", job.dir.join("temp").display());
        self.steps(&steps, &mut job);
        job
    }

    fn steps(&mut self, steps: &Value, job: &mut Job) {
        for step in steps.as_array().unwrap() {
            let wanted = match step["if"].as_str() {
                None => job.passed,
                Some("${{ !cancelled() }}") => true,
                Some("steps.cache.outputs.cache-hit != 'true'") => job.passed && !self.is_cached,
                Some(other) => panic!("unknown condition {other}"),
            };
            match step["uses"].as_str() {
                _ if !wanted => {}
                Some(ACTION) => self.steps(&yaml(&ours("action.yml"))["runs"]["steps"], job),
                Some(action) => self.stand_in(action, &step["with"], job),
                None => self.script(step, job),
            }
        }
    }

    fn script(&mut self, step: &Value, job: &mut Job) {
        let script = step["run"].as_str().unwrap();
        assert!(
            !script.contains("${{"),
            "values reach scripts through env: {script}"
        );
        let folder = step.get("working-directory").map(|dir| self.expand(dir));
        let outputs = job.dir.join("outputs");
        fs::write(&outputs, "").unwrap();
        let stand_ins = self.sandbox.path().join(STAND_INS);
        let added =
            read(job.dir.join("path")).replace('\n', ":") + &format!("{}:", stand_ins.display());
        let mut bash = self.sandbox.command("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script])
            .current_dir(job.workspace().join(folder.unwrap_or_default()))
            .env("PATH", added + &std::env::var("PATH").unwrap())
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_REPOSITORY", "some-one/shop")
            .env("GITHUB_OUTPUT", &outputs)
            .env("GITHUB_PATH", job.dir.join("path"))
            .env("GITHUB_STEP_SUMMARY", job.dir.join("summary"))
            .env("RUNNER_TEMP", &self.context["runner.temp"])
            .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
        let tables = [&self.workflow["env"], &step["env"]];
        for (name, value) in tables.into_iter().filter_map(Value::as_object).flatten() {
            bash.env(name, self.expand(value));
        }
        let ran = run(&mut bash);
        job.passed &= ran.code == Some(0);
        job.log += &format!("$ {script}\n{}{}", ran.stderr, ran.stdout);
        for (name, value) in read(outputs)
            .lines()
            .filter_map(|line| line.split_once('='))
        {
            let id = step["id"].as_str().unwrap();
            self.set(&format!("steps.{id}.outputs.{name}"), value);
        }
    }

    fn stand_in(&self, action: &str, with: &Value, job: &Job) {
        let path = || job.workspace().join(self.expand(&with["path"]));
        match action.split_once('@').unwrap().0 {
            "actions/checkout" => {
                let mut clone = self.sandbox.command("git");
                clone.arg("clone");
                if with["fetch-depth"] != 0 {
                    clone.arg("--depth=1");
                }
                let url = format!("file://{}", self.sandbox.path().display());
                succeed(clone.arg(url).arg(job.workspace()));
            }
            "actions/cache/save" => {}
            "actions/cache/restore" if !self.is_cached => {}
            "actions/cache/restore" => {
                let bin = path().join("bin");
                fs::create_dir_all(&bin).unwrap();
                let program = env!("CARGO_BIN_EXE_twinbench");
                std::os::unix::fs::symlink(program, bin.join("twinbench")).unwrap();
            }
            "actions/upload-artifact" => {
                let artifact = self.artifact(&self.expand(&with["name"]));
                let _ = fs::remove_dir_all(&artifact);
                self.copy(&path(), &artifact);
            }
            "actions/upload-pages-artifact" => self.copy(&path(), &self.artifact("github-pages")),
            "actions/download-artifact" => match with["pattern"].as_str() {
                None => self.copy(&self.artifact(&self.expand(&with["name"])), &path()),
                Some(pattern) => {
                    let start = pattern.strip_suffix('*').unwrap();
                    for entry in fs::read_dir(self.artifact("")).unwrap() {
                        let name = entry.unwrap().file_name().into_string().unwrap();
                        if name.starts_with(start) {
                            self.copy(&self.artifact(&name), &path().join(name));
                        }
                    }
                }
            },
            other => panic!("unknown action {other}"),
        }
    }

    /// Copies a folder's contents. As with artifacts, a missing folder is no error.
    fn copy(&self, from: &Path, to: &Path) {
        if from.exists() {
            fs::create_dir_all(to).unwrap();
            succeed(
                self.sandbox
                    .command("cp")
                    .arg("-R")
                    .arg(from.join("."))
                    .arg(to),
            );
        }
    }

    fn expand(&self, text: &Value) -> String {
        let value = |found: &Captures| {
            let value = self.context.get(&found[1]);
            value.unwrap_or_else(|| panic!("unknown expression {}", &found[0]))
        };
        let expression = Regex::new(r"\$\{\{ (.+?) \}\}").unwrap();
        expression.replace_all(text.as_str().unwrap(), value).into()
    }
}

fn yaml(path: &Path) -> Value {
    serde_yaml_ng::from_str(&read(path)).unwrap()
}
