//! A Redis that is slowed from outside, by the library in `preload.rs`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::Result;
use crate::lab::Lab;

/// Keeps the compiled library, and a script that starts Redis with it for each slowdown.
pub struct SlowedRedis {
    lab: Lab,
    program: String,
}

impl SlowedRedis {
    pub fn new(lab: Lab) -> Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err("slowing Redis from outside needs Linux".into());
        }
        let source = lab.path().join("preload.rs");
        fs::write(&source, include_str!("preload.rs"))?;
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-O", "--out-dir"]);
        if !rustc.arg(lab.path()).arg(source).status()?.success() {
            return Err("rustc could not compile the preloaded library".into());
        }
        Ok(Self {
            program: find_redis(&lab)?,
            lab,
        })
    }

    /// A `[redis]` table whose server is slowed as `variables` say, such as `SLOW_PERCENT=3`.
    pub fn table(&self, variables: &str) -> Result<String> {
        let library = self.lab.path().join("libpreload.so");
        let script = format!(
            "#!/bin/sh\n{variables} LD_PRELOAD={} exec {} \"$@\"\n",
            shlex::try_quote(&library.to_string_lossy())?,
            shlex::try_quote(&self.program)?,
        );
        let name = format!("redis-server-{}", variables.replace([' ', '='], "-"));
        let path = self.lab.path().join(name);
        fs::write(&path, script)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        let quoted = serde_json::to_string(&path)?;
        Ok(format!("[redis]\nbinary = {quoted}\n"))
    }
}

/// The program that twinbench itself would start, wherever it finds or installs one.
fn find_redis(lab: &Lab) -> Result<String> {
    let suite = "[measure]\nwarm_up = \"10ms\"\ntime = \"50ms\"\nplots = false\n\
                 [[group]]\nname = \"find\"\nstore = \"redis\"\nops = [\"ping\"]\n";
    let record = lab.run("find", suite, &["--provider", "process"])?.record;
    let source = record["servers"]["redis"]["source"].as_str();
    Ok(source.ok_or("the record names no Redis")?.to_owned())
}
