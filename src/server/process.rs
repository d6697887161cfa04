//! A server as a child process in a folder of its own.

use std::process::Command;

use super::child::Child;
use super::folder::{Folder, copy_data, data_root};
use super::program::Program;
use super::settings::Settings;
use super::throwaway::{DATABASE, Launched, Launcher, Origin, Running, free_port, new_password};
use super::{Secret, initialise};
use crate::error::{Context, Result};
use crate::load::CpuClock;
use crate::machine;
use crate::machine::cores;
use crate::record::{Network, Provider};
use crate::store::Store;

pub(super) struct Processes {
    pub program: Program,
    /// A stopped server's folder, to copy the data from.
    pub snapshot: Option<Folder>,
}

struct Process {
    // Fields drop in this order: the server must be dead before its folder goes.
    child: Child,
    folder: Folder,
    program: Program,
}

impl Launcher for Processes {
    fn launch(&self, settings: &Settings) -> Result<Launched> {
        let folder = Folder::new()?;
        match (&self.snapshot, settings.store) {
            (Some(snapshot), _) => copy_data(&snapshot.data(), &folder.data())?,
            (None, Store::Mysql) => initialise::mysql(&self.program, settings, &folder)?,
            (None, Store::Redis) => {
                std::fs::create_dir(folder.data()).context("making a data folder")?;
            }
        }
        let (port, password) = (free_port()?, new_password());
        let mut command = Command::new(&self.program.path);
        command.current_dir(folder.data());
        match settings.store {
            Store::Redis => {
                let config = settings.redis_config("127.0.0.1", port, &password);
                command.arg(folder.write("redis.conf", &config)?);
            }
            Store::Mysql => {
                let config = folder.write("my.cnf", &settings.mysql_config())?;
                let accounts = folder.write("init.sql", &self.accounts(&password))?;
                command
                    .arg(format!("--defaults-file={}", config.display()))
                    .args(settings.mysql_flags("127.0.0.1", port))
                    .arg(format!("--datadir={}", folder.data().display()))
                    .arg(format!("--init-file={}", accounts.display()))
                    .arg(format!("--tmpdir={}", folder.path().display()))
                    // Relative to the data folder, since a socket's path has only about 100 bytes.
                    .args(["--socket=mysql.sock", "--pid-file=mysql.pid"])
                    // The built-in value may name a folder that only a system's own server has.
                    .arg(format!("--secure-file-priv={}", folder.path().display()))
                    .args(initialise::as_root());
            }
        }
        let origin = Origin {
            provider: Provider::Process,
            source: self.program.path.display().to_string(),
            network: Network::Loopback,
            warnings: machine::memory_warning(&data_root()).into_iter().collect(),
        };
        let running = Box::new(Process {
            child: Child::spawn(command)?,
            folder,
            program: self.program.clone(),
        });
        Ok(Launched {
            running,
            port,
            password,
            origin,
        })
    }
}

impl Processes {
    /// What MySQL runs before it accepts a connection, so that root is never open to other users.
    fn accounts(&self, password: &Secret) -> String {
        let password = password.reveal();
        let mut sql = "SET sql_log_bin = 0;\n".to_owned();
        if self.program.product == "MariaDB" {
            sql += "DELETE FROM mysql.global_priv WHERE user = 'root' \
                    AND host NOT IN ('localhost', '127.0.0.1');\nFLUSH PRIVILEGES;\n";
        }
        // Under `skip_name_resolve` a TCP client is not `localhost`.
        sql + &format!(
            "CREATE USER IF NOT EXISTS root@'127.0.0.1' IDENTIFIED BY '{password}';\n\
             ALTER USER root@'127.0.0.1' IDENTIFIED BY '{password}';\n\
             ALTER USER root@localhost IDENTIFIED BY '{password}';\n\
             GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;\n\
             CREATE DATABASE IF NOT EXISTS {DATABASE};\n"
        )
    }
}

impl Running for Process {
    fn pid(&self) -> Option<u32> {
        Some(self.child.pid())
    }

    fn hold_on(&self, core: usize) {
        cores::hold(Some(CpuClock::of(self.child.pid()).pid), core);
    }

    fn ended(&mut self) -> Option<String> {
        self.child.ended()
    }

    fn log(&self) -> String {
        self.child.log()
    }

    fn keep(self: Box<Self>) -> Result<Box<dyn Launcher>> {
        Ok(Box::new(Processes {
            program: self.program,
            snapshot: Some(self.folder),
        }))
    }
}
