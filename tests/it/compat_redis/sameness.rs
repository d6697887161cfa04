//! The commands that Redis sees and the text that scripts read, ours beside the originals'.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use regex::Regex;

use super::Rig;
use crate::support::{REDIS, conda_bin, succeed};

fn redis_benchmark(rig: &Rig, line: &str) -> Command {
    rig.aim(Command::new(conda_bin(REDIS).join("redis-benchmark")), line)
}

/// What MONITOR shows while `client` runs, without the questions about the server itself.
fn seen(rig: &Rig, client: &mut Command) -> Vec<String> {
    let mut monitor = TcpStream::connect(("127.0.0.1", rig.server.port)).unwrap();
    monitor.write_all(b"MONITOR\r\n").unwrap();
    let mut lines = BufReader::new(monitor).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "+OK");
    succeed(client);
    rig.server.ask::<()>("ECHO the-end");
    let heading = Regex::new(r"^\S+ \[(\d+) \S+\]").unwrap();
    let aside = Regex::new(r#""(INFO|CLIENT|SELECT|HELLO)""#).unwrap();
    lines
        .take_while(|line| !line.contains("the-end"))
        .filter(|line| !aside.is_match(line))
        .map(|line| heading.replace(&line, "db$1").into_owned())
        .collect()
}

/// Hides what is meant to differ: the bytes of a 37-byte value, and random numbers below 1000.
fn shapes(commands: Vec<String>) -> Vec<String> {
    let value = Regex::new(r#""(\\.|[^"\\ ]){37}""#).unwrap();
    let number = Regex::new(r"0{9}\d{3}").unwrap();
    let shape = |command: &String| {
        let command = value.replace_all(command, "VALUE");
        number.replace_all(&command, "NUMBER").into_owned()
    };
    commands.iter().map(shape).collect()
}

#[test]
fn redis_sees_the_originals_commands_in_the_originals_order() {
    let rig = Rig::new(&[]);
    let lines = [
        ("", 21),
        ("-r 1000", 21),
        ("-t GET,ping,lrange_300 --dbnum 2 -3", 5),
        ("-t lrange", 5),
        ("-t zadd,set -r 0", 2),
        ("hset h__rand_int__ f -1", 1),
        ("-r 1000 hset h__rand_int__x__rand_int__ __rand_int__ -1", 1),
    ];
    for (line, tests) in lines {
        let line = format!("-c 1 -n 2 -d 37 -q {line}");
        let theirs = shapes(seen(&rig, &mut redis_benchmark(&rig, &line)));
        assert_eq!(theirs.len(), 2 * tests, "{line}");
        assert_eq!(shapes(seen(&rig, &mut rig.command(&line))), theirs);
    }
}

/// MONITOR shows both alike, so they are told apart by the bytes that arrive.
#[test]
fn ping_is_sent_inline_and_as_an_array() {
    let rig = Rig::new(&[]);
    for (test, request) in [
        ("ping_inline", "PING\r\n"),
        ("ping_mbulk", "*1\r\n$4\r\nPING\r\n"),
    ] {
        rig.server.ask::<()>("CONFIG RESETSTAT");
        rig.ours(&format!("-t {test} -n 2000 -P 50 -q")).exits(0);
        let bytes = rig.server.statistic("total_net_input_bytes:");
        assert_eq!(bytes / 2000, request.len() as u64);
    }
}

#[test]
fn mget_is_valkey_benchmarks() {
    let (rig, line) = (Rig::new(&[]), "-c 1 -n 2 -r 1000 -t mget --csv");
    let program = conda_bin("valkey-server").join("valkey-benchmark");
    let theirs = shapes(seen(&rig, &mut rig.aim(Command::new(program), line)));
    assert_eq!(theirs.len(), 2);
    assert_eq!(shapes(seen(&rig, &mut rig.command(line))), theirs);
}

#[test]
fn sequences_placeholders_and_sequential_are_valkey_benchmarks() {
    let program = conda_bin("valkey-server").join("valkey-benchmark");
    let (rig, value) = (Rig::new(&[]), Regex::new(r#""v(\\.|[^"\\ ]){5}""#).unwrap());
    let lines = [
        ("-n 5 -- incr foo ; 2 incr bar", 6),
        ("-n 8 -P 2 -- multi ; incr a ; set b v__data__ ; exec", 8),
        ("-n 1 -- set __rand_1st__ __rand_int__", 1),
        ("-n 3 -r 4 --sequential -t get,incr,zadd,mget", 12),
        (
            "-n 18 -P 2 -r 5 --sequential -- set a__rand_int__ __rand_1st__-__rand_9th__ ; \
             2 set __rand_int__ __rand_1st__",
            18,
        ),
    ];
    for (line, commands) in lines {
        let line = format!("-c 1 -d 5 {line}");
        let clients = [rig.aim(Command::new(&program), &line), rig.command(&line)];
        let [theirs, ours] = clients.map(|mut client| {
            let sent = seen(&rig, &mut client).join("\n");
            let printed = succeed(&mut client).stdout;
            let is_count = |it: &&str| it.contains(" completed ") || it.ends_with(" payload");
            let counts = printed.lines().filter(is_count);
            let counts = counts.map(|it| it.split_whitespace().next().unwrap().to_owned());
            (
                value.replace_all(&sent, "VALUE").into_owned(),
                Vec::from_iter(counts),
            )
        });
        assert_eq!(theirs.0.lines().count(), commands, "{line}");
        assert_eq!(ours, theirs, "{line}");
    }
}

#[test]
fn standard_input_becomes_the_last_argument_byte_for_byte() {
    let (rig, line) = (Rig::new(&[]), "-c 1 -n 1 -r 1 -x set key");
    let input = rig.sandbox.write("input", b"__rand_int__\0\xff\r\n \n");
    let [theirs, ours] = [redis_benchmark(&rig, line), rig.command(line)]
        .map(|mut client| seen(&rig, client.stdin(File::open(&input).unwrap())));
    assert_eq!(theirs, [r#"db0 "set" "key" "000000000000\x00\xff\r\n \n""#]);
    assert_eq!(ours, theirs);
}

#[test]
fn a_seed_repeats_the_keys_and_each_test_draws_its_own() {
    let rig = Rig::new(&[]);
    let keys = |seed: u32| {
        let line = format!("-c 1 -n 20 -r 1000000 -t set,get -q --seed {seed}");
        let commands = seen(&rig, &mut rig.command(&line));
        let key = |command: &String| command.split(' ').nth(2).unwrap().to_owned();
        commands.iter().map(key).collect::<Vec<_>>()
    };
    let first = keys(1);
    assert_eq!(first, keys(1));
    assert_ne!(first, keys(2));
    assert_ne!(first[..20], first[20..]);
}

/// What stays on a terminal, with measured figures reduced to their form and runs of equal lines
/// to one.
fn layout(output: &str) -> Vec<String> {
    let columns = Regex::new(r"^ {3}( [ \d]{5}\.\d{3}){6}$").unwrap();
    let measured = Regex::new(r"\d+\.(\d+)|count \d+").unwrap();
    let form = |line: &str| {
        let line = columns.replace(line.rsplit('\r').next().unwrap(), "SIX COLUMNS");
        let decimals = |found: &regex::Captures| found.get(1).map_or(0, |digits| digits.len());
        let form = |found: &regex::Captures| format!("#{}", decimals(found));
        measured.replace_all(&line, form).into_owned()
    };
    let mut lines: Vec<_> = output.split('\n').map(form).collect();
    lines.dedup();
    lines
}

#[test]
fn the_output_has_the_originals_layout() {
    let rig = Rig::new(&["--save", "3600 1"]);
    let lines = [
        "",
        "-q",
        "--csv",
        "--csv -q -t get",
        "-t set,get -d 100 --precision 1",
        "-t get --threads 2 -k 0",
        "-r 10 set key:__rand_int__ value",
        "-q echo hello",
        "--csv echo hello",
    ];
    for line in lines {
        // With more clients the original may complete more requests than it was asked for.
        let line = format!(
            "-c {} -n 100 {line}",
            1 + usize::from(line.contains("--threads"))
        );
        let theirs = succeed(&mut redis_benchmark(&rig, &line)).stdout;
        let theirs = theirs.replace("  101 requests", "  100 requests");
        let ours = rig.ours(&line).exits(0).stdout;
        assert_eq!(layout(&ours), layout(&theirs), "{line}");
    }
}
