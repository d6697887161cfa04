//! A suite's config file and flags: what is in force, and what a throwaway server overrides.

use std::fs;

use super::live::{MYSQL_GROUP, REDIS_GROUP};
use super::{entries, server};
use crate::support::Sandbox;

#[test]
fn a_production_redis_config_touches_no_real_path_and_later_flags_win() {
    let sandbox = Sandbox::new();
    let real = sandbox.path().join("real");
    fs::create_dir(&real).unwrap();
    let included = sandbox.write("more.conf", format!("dir {}\n", real.display()));
    let (at, included) = (real.display(), included.display());
    let config = format!(
        "include {included}\nDIR {at}\nlogfile {at}/log\npidfile {at}/pid\nunixsocket {at}/socket\n\
         daemonize yes\nport 0\nrequirepass hunter2\ncluster-enabled yes\n\
         rename-command FLUSHALL \"\"\n\
         appendonly yes\nappendfsync always\nhz 20\nsave 900 1\nlist-max-listpack-size 64\n"
    );
    sandbox.write("redis.conf", config);
    sandbox.suite(&format!(
        "[redis]\nconfig = \"redis.conf\"\nargs = [\"--hz\", \"30\", \"--save\", \"800 2\"]\n\
         {REDIS_GROUP}args = [\"--hz\", \"40\", \"--save\", \"700\", \"3\", \"--dir\", \"{at}\"]\n"
    ));
    let ran = sandbox.run(&["run", "--json"]).exits(0);
    assert_eq!(entries(&real), 0);
    assert!(!format!("{ran:?}").contains("hunter2"));
    let redis = server(&ran.json(), "redis").clone();
    assert_eq!(redis["settings"]["hz"], "40");
    assert_eq!(redis["settings"]["save"], "700 3");
    assert_eq!(redis["settings"]["list-max-listpack-size"], "64");
    assert_eq!(
        redis["durability"],
        "append-only file, synced before each reply"
    );
    let warnings = redis["warnings"].to_string();
    assert!(
        warnings.contains("more.conf") && warnings.contains("daemonize, dir"),
        "{warnings}"
    );
}

#[test]
fn a_production_my_cnf_touches_no_real_path_and_later_flags_win() {
    let sandbox = Sandbox::new();
    let real = sandbox.path().join("real");
    fs::create_dir(&real).unwrap();
    let at = real.display();
    let included = sandbox.write("more.cnf", format!("[mysqld]\nlog-error={at}/log\n"));
    let config = format!(
        "[client]\npassword=hunter2\n[mysqld]\n!include {}\ndatadir = {at}\nuser = mysql\n\
         log_bin = {at}/binlog\nloose-innodb_log_group_home_dir={at}\nsocket={at}/socket\n\
         slow_query_log = ON\nslow_query_log_file = \"{at}/slow\" # kept for a week\n\
         innodb_temp_data_file_path={at}/ibtmp1:12M:autoextend\nskip-networking\nskip-name-resolve\n\
         super_read_only=ON\ninnodb_page_size=8K\nsync_binlog=10\nlocal_infile=OFF\n\
         init_connect = 'SET SESSION sort_buffer_size = 1048576'\ninnodb_buffer_pool_size=200M\n\
         key_buffer_size=1M\nlong_query_time=0.5\nskip-innodb-doublewrite\nbinlog_format=row\n\
         character-set-server=utf8\n[mysqld-5.7]\nmax_connections=7\n",
        included.display()
    );
    sandbox.write("my.cnf", config);
    sandbox.suite(&format!(
        "[mysql]\nconfig = \"my.cnf\"\nargs = [\"--sync-binlog=20\", \"--pid-file={at}/pid\"]\n\
         {MYSQL_GROUP}args = [\"--sync-binlog\", \"30\"]\n"
    ));
    let ran = sandbox.run(&["run", "--json"]).exits(0);
    assert_eq!(entries(&real), 0);
    assert!(!format!("{ran:?}").contains("hunter2"));
    let mysql = server(&ran.json(), "mysql").clone();
    assert_eq!(mysql["settings"]["innodb_page_size"], "8192");
    assert_eq!(mysql["settings"]["skip_name_resolve"], "ON");
    assert_eq!(mysql["settings"]["local_infile"], "OFF");
    let durability = "redo log synced at each commit; binary log synced every 30 commits";
    assert_eq!(mysql["durability"], durability);
    let warnings = mysql["warnings"].to_string();
    assert!(
        warnings.contains("more.cnf") && warnings.contains("datadir"),
        "{warnings}"
    );
    assert!(warnings.contains("init_connect was left out"), "{warnings}");
    assert!(mysql["settings"]["init_connect"].is_null());
    assert!(
        warnings.contains("innodb_buffer_pool_size is 268435456 and not 209715200"),
        "{warnings}"
    );
}

#[test]
fn a_setting_that_is_not_in_force_fails_the_case_and_is_named() {
    let sandbox = Sandbox::new();
    sandbox.script("wrapper", "exec redis-server \"$@\" --appendfsync no");
    sandbox.suite(&format!(
        "[redis]\nbinary = \"./wrapper\"\nargs = \"--appendfsync always --hz 1000 --maxmemory 1g\"\n\
         [mysql]\nargs = \"--log-bin=OFF --innodb-flush-log-at-trx-commit=7 --tmp-table-size=1G\"\n\
         {REDIS_GROUP}{MYSQL_GROUP}"
    ));
    let record = sandbox.run(&["run", "--json"]).exits(3).json();
    let expected = [
        "not in force: appendfsync is no and not always, hz is 500 and not 1000;",
        "not in force: innodb_flush_log_at_trx_commit is 2 and not 7, log_bin is ON and not OFF;",
    ];
    for (number, expected) in expected.into_iter().enumerate() {
        let error = record["cases"][number]["error"].to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_way_is_said_once_however_many_servers_it_gives() {
    let sandbox = Sandbox::new();
    let other = REDIS_GROUP.replace("\"r\"", "\"other\"");
    sandbox.suite(&format!("{REDIS_GROUP}{other}args = [\"--hz\", \"20\"]\n"));
    let ran = sandbox.run(&["run", "--json"]).exits(0);
    assert_eq!(ran.json()["servers"].as_object().unwrap().len(), 2);
    assert_eq!(ran.stderr.matches("as a child process").count(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_behind_a_wrapper_has_its_own_cpu_time_and_modules_recorded() {
    let sandbox = Sandbox::new();
    sandbox.script("wrapper", "redis-server \"$@\"\nexit");
    sandbox.suite(&format!(
        "[redis]\nbinary = \"./wrapper\"\n{REDIS_GROUP}operations = 100_000\n"
    ));
    let record = sandbox.run(&["run", "--json"]).exits(0).json();
    let cpu = record["cases"][0]["server_cpu_ns_per_op"].as_f64();
    assert!(cpu > Some(0.0), "{record}");
    // Redis 8 has this one built in.
    assert_eq!(server(&record, "redis")["settings"]["modules"], "vectorset");
}
