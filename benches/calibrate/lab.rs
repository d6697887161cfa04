//! A scratch folder in which the real `twinbench` program is run, and a Redis that can be slowed.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

use crate::Result;

pub struct Lab {
    dir: tempfile::TempDir,
    budget: String,
    /// The real server program, found when the preloaded library has been compiled.
    redis: Option<String>,
}

impl Lab {
    pub fn new(budget: &str) -> Result<Self> {
        Ok(Self {
            dir: tempfile::tempdir()?,
            budget: budget.to_owned(),
            redis: None,
        })
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.dir.path().join(name);
        fs::write(&path, text)?;
        Ok(path)
    }

    fn twinbench(&self, args: &[&str]) -> Result<Output> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_twinbench"));
        command.current_dir(&self.dir).args(args);
        Ok(command.env_remove("TWINBENCH_OUT").output()?)
    }

    /// The record that a command printed. A case that could not be measured is an error.
    fn record(&self, args: &[&str]) -> Result<Value> {
        let output = self.twinbench(&[args, &["--json"]].concat())?;
        let record: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let mut cases = record["cases"].as_array().into_iter().flatten();
        if record["complete"] != true || cases.any(|case| case["status"] != "ok") {
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{stderr}{}", record["cases"]).into());
        }
        Ok(record)
    }

    /// Takes the texts of two suites.
    pub fn gate(&self, base: &str, candidate: &str) -> Result<Value> {
        self.write("base.toml", base)?;
        self.write("twinbench.toml", candidate)?;
        let sides = ["gate", "--suite", "twinbench.toml", "--base", "base.toml"];
        self.record(&[&sides[..], &["--budget", &self.budget]].concat())
    }

    pub fn run(&self, suite: &str) -> Result<Value> {
        self.write("twinbench.toml", suite)?;
        self.record(&["run", "--suite", "twinbench.toml"])
    }

    /// Runs a suite twice, and gives what Criterion printed the second time.
    pub fn criterion(&self, suite: &str) -> Result<String> {
        self.run(suite)?;
        let output = self.twinbench(&["run", "--suite", "twinbench.toml"])?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    /// A `[redis]` table whose server loses `percent` of its busy time, `stall_ms` at a time.
    pub fn slowed_redis(&mut self, percent: u32, stall_ms: u32) -> Result<String> {
        let library = self.dir.path().join("libpreload.so");
        let redis = match self.redis.take() {
            Some(redis) => redis,
            None => {
                self.compile_preload()?;
                self.find_redis()?
            }
        };
        let script = format!(
            "#!/bin/sh\nSLOW_PERCENT={percent} SLOW_STALL_MS={stall_ms} LD_PRELOAD={} exec {} \"$@\"\n",
            shlex::try_quote(&library.to_string_lossy())?,
            shlex::try_quote(self.redis.insert(redis))?,
        );
        let name = format!("redis-server-{percent}-{stall_ms}");
        let wrapper = self.write(&name, &script)?;
        fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755))?;
        Ok(format!("[redis]\nbinary = \"./{name}\"\n"))
    }

    fn compile_preload(&self) -> Result<()> {
        if !cfg!(target_os = "linux") {
            return Err("slowing Redis from outside needs Linux".into());
        }
        let source = self.write("preload.rs", include_str!("preload.rs"))?;
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-O", "--out-dir"]);
        match rustc.arg(self.dir.path()).arg(source).status()?.success() {
            true => Ok(()),
            false => Err("rustc could not compile the preloaded library".into()),
        }
    }

    /// The program that twinbench itself would start, wherever it finds or installs one.
    fn find_redis(&self) -> Result<String> {
        let suite = "[measure]\nwarm_up = \"10ms\"\ntime = \"50ms\"\nplots = false\n\
                     [[group]]\nname = \"find\"\nstore = \"redis\"\nops = [\"ping\"]\n";
        self.write("find.toml", suite)?;
        let record = self.record(&["run", "--suite", "find.toml", "--provider", "process"])?;
        let source = record["servers"]["redis"]["source"].as_str();
        Ok(source.ok_or("the record names no Redis")?.to_owned())
    }
}
