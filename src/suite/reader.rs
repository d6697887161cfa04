//! A whole suite file, from its top-level keys down.

use std::collections::HashMap;
use std::time::Duration;

use super::catalog::Catalog;
use super::document::Document;
use super::group::{self, WORK_KEYS};
use super::node::{Node, Table, fold, same};
use super::{Body, Case, NamedFile, Options, Suite, Timing, compare, limits, servers};
use crate::console;
use crate::error::{Error, Result};
use crate::server::{ServerSpec, Source};
use crate::store::{Closure, Store};
use crate::units::Bytes;

const KEYS: [&str; 8] = [
    "threshold",
    "measure",
    "redis",
    "mysql",
    "op",
    "group",
    "rung",
    "compare",
];
const DEFAULT_THRESHOLD: f64 = 0.05;

/// What the parts of a suite share while it is read.
pub(super) struct Reader<'a> {
    pub catalog: Catalog<'a>,
    document: &'a Document,
    pub threshold: f64,
    options: &'a Options,
    /// As the file gives them, in the order of [`Store::ALL`].
    servers: [ServerSpec; 2],
    /// Group names and ids, folded, with the value that gave each.
    claimed: HashMap<String, Node<'a>>,
    cases: usize,
    /// Bytes of the named files that the cases so far hold.
    held: u64,
}

pub(super) fn read(document: &Document, options: &Options) -> Result<Suite> {
    let parsed = document.parse()?;
    let root = Table::new(document, &parsed, 0).only(&KEYS, "at the top of the file")?;
    let entries = |key| root.get(key).map(Node::items).unwrap_or_default();
    let timing = timing(root.get("measure"))?;
    let mut reader = Reader::new(document, &root, options)?;

    let mut cases = Vec::new();
    for node in entries("group") {
        cases.extend(reader.group(node, None)?);
    }
    let rungs = compare::rungs(root.get("rung"))?;
    let mut comparisons = Vec::new();
    for node in entries("compare") {
        comparisons.push(compare::read(&mut reader, node, &rungs, &comparisons)?);
        reader.cases += 2;
    }
    let sides = comparisons.iter().flat_map(|it| [&it.redis, &it.mysql]);
    let implicit = implicit_groups(options, cases.iter().chain(sides));
    let parsed = implicit.parse()?;
    for node in Table::new(&implicit, &parsed, 0).entries {
        for group in node.items() {
            cases.extend(reader.group(group, Some(&options.setups))?);
        }
    }
    let mut suite = Suite {
        name: document.name.clone(),
        timing,
        cases,
        comparisons,
    };
    reader.leave_out_what_needs_settings(&mut suite);
    if suite.ids().next().is_none() {
        return Err(Error::usage(format_args!(
            "{}: there is nothing to measure; add a [[group]] with `name`, `store` and `ops`",
            document.name
        )));
    }
    Ok(suite)
}

impl<'a> Reader<'a> {
    fn new(document: &'a Document, root: &Table<'a>, options: &'a Options) -> Result<Self> {
        let [redis, mysql] = Store::ALL.map(|it| servers::read(it, root.get(it.name())));
        let threshold = root.read("threshold", Node::percent)?;
        Ok(Self {
            catalog: Catalog::read(root.get("op"), &options.closures)?,
            document,
            threshold: threshold.unwrap_or(DEFAULT_THRESHOLD),
            options,
            servers: [redis?, mysql?],
            claimed: HashMap::new(),
            cases: 0,
            held: 0,
        })
    }

    fn group(
        &mut self,
        node: Node<'a>,
        setups: Option<&[(Store, NamedFile)]>,
    ) -> Result<Vec<Case>> {
        let own = ["name", "store", "threshold", "time", "operations"];
        let keys = [&own, &WORK_KEYS[..]].concat();
        let table = node.table()?.only(&keys, "in a group")?;
        let named = table.require("name", "a group")?;
        let name = named.name()?;
        if same(name, "report") {
            return Err(named.error("Criterion keeps the name \"report\" for its own pages"));
        }
        self.claim(name, named)?;
        let store = table.require("store", "a group")?;
        let store = store.choice(&Store::ALL, Store::name)?;
        let setup = setups.into_iter().flatten().find(|(it, _)| *it == store);
        let setup = setup.map(|(_, file)| file.clone());
        let cases = group::cases(self, name, store, &table, setup)?;
        for case in &cases {
            self.claim(&case.id, named)?;
        }
        self.cases += cases.len();
        Ok(cases)
    }

    /// Refuses an id, or a group's name, that is already in use.
    pub fn claim(&mut self, id: &str, node: Node<'a>) -> Result<()> {
        self.claimed.insert(fold(id), node).map_or(Ok(()), |first| {
            let line = first.line();
            Err(node.error(format_args!("duplicate id: {id:?} is also on line {line}")))
        })
    }

    /// How many more cases the suite may have.
    pub fn room(&self) -> usize {
        limits::CASES.saturating_sub(self.cases)
    }

    /// Counts `bytes` of named files towards their limit.
    pub fn hold(&mut self, bytes: usize) -> Result<(), String> {
        self.held = self.held.saturating_add(bytes as u64);
        if self.held <= limits::HELD_BYTES {
            return Ok(());
        }
        let limit = Bytes(limits::HELD_BYTES);
        Err(format!(
            "the set-up scripts and option files, counted once a case, are past the limit of {limit}"
        ))
    }

    /// The server for the group in `table`.
    pub fn server(&mut self, store: Store, table: &Table) -> Result<ServerSpec> {
        let mut spec = self.servers[store as usize].clone();
        servers::adjust(&mut spec, table)?;
        if let Some((_, source)) = self.options.sources.iter().find(|(it, _)| *it == store) {
            spec.source = source.clone();
        }
        if let Source::Url(endpoint) = &mut spec.source {
            endpoint.timeout = spec.timeout;
        }
        spec.any_version = self.document.path.is_none() && !self.options.exact_versions;
        Ok(spec)
    }

    /// A variable can put the user's server in place of one that the suite configures. A case that
    /// is about settings of its own would then be labelled with settings that were not in force.
    fn leave_out_what_needs_settings(&self, suite: &mut Suite) {
        for (store, source) in &self.options.sources {
            let Source::Url(_) = source else { continue };
            let base = &self.servers[*store as usize];
            let variable = format!("TWINBENCH_{}_URL", store.name().to_uppercase());
            let fits = |case: &Case| {
                let ServerSpec { args, config, .. } = &case.server;
                case.store() != *store || (*args == base.args && *config == base.config)
            };
            let before: Vec<_> = suite.ids().map(str::to_owned).collect();
            suite.cases.retain(fits);
            suite
                .comparisons
                .retain(|it| fits(&it.redis) && fits(&it.mysql));
            let kept: std::collections::HashSet<_> = suite.ids().collect();
            let gone = before.iter().map(String::as_str);
            let gone: Vec<_> = gone.filter(|id| !kept.contains(id)).collect();
            if !gone.is_empty() {
                console::warn(format_args!(
                    "left out, for needing settings that the server at {variable} cannot be given: {}",
                    gone.join(" ")
                ));
            }
            if !base.args.is_empty() || base.config.is_some() {
                console::warn(format_args!(
                    "the `args` and `config` in [{}] do not apply to the server at {variable}",
                    store.name()
                ));
            }
            let sides = suite.comparisons.iter_mut();
            let sides = sides.flat_map(|it| [&mut it.redis, &mut it.mysql]);
            for case in suite.cases.iter_mut().chain(sides) {
                if case.store() == *store {
                    (case.server.args, case.server.config) = (Vec::new(), None);
                }
            }
        }
    }
}

fn timing(node: Option<Node>) -> Result<Timing> {
    let mut timing = Timing {
        warm_up: Duration::from_secs(1),
        time: Duration::from_secs(3),
        samples: 10,
        resamples: 10_000,
        plots: true,
        compare_blocks: 5,
        compare_time: Duration::from_secs(1),
    };
    let Some(node) = node else { return Ok(timing) };
    let keys = [
        "warm_up",
        "time",
        "samples",
        "resamples",
        "plots",
        "compare_blocks",
        "compare_time",
    ];
    for entry in node.table()?.only(&keys, "in [measure]")?.entries {
        match fold(entry.key).as_str() {
            "warm_up" => timing.warm_up = entry.duration()?,
            "time" => timing.time = entry.duration()?,
            "samples" => timing.samples = entry.count(limits::SAMPLES)? as usize,
            "resamples" => timing.resamples = entry.count(limits::RESAMPLES)? as usize,
            "plots" => timing.plots = entry.flag()?,
            "compare_blocks" => timing.compare_blocks = entry.count(limits::BLOCKS)? as u32,
            _ => timing.compare_time = entry.duration()?,
        }
    }
    Ok(timing)
}

/// Groups, as a suite would write them, for the closures that none of `cases` runs.
fn implicit_groups<'c>(options: &Options, cases: impl Iterator<Item = &'c Case>) -> Document {
    let mut left: Vec<&Closure> = options.closures.iter().collect();
    for case in cases {
        if let Body::Closure(used) = &case.op.body {
            left.retain(|it| (it.store, &it.name) != (used.store, &used.name));
        }
    }
    let mut text = String::new();
    for store in Store::ALL {
        let own = left.iter().filter(|closure| closure.store == store);
        let ops: Vec<_> = own.map(|closure| &closure.name).collect();
        let store = store.name();
        let name = match ops.len() {
            0 => continue,
            all if all == left.len() => "rust".to_owned(),
            _ => format!("rust_{store}"),
        };
        text +=
            &format!("[[group]]\nname = {name:?}\nstore = {store:?}\nops = {ops:?}\nclients = 4\n");
    }
    Document::embedded("the bench target's closures", &text)
}
