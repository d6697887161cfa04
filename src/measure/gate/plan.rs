//! Pairs the two sides' cases, and says what differs between them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use regex::Regex;

use crate::base::error::{Error, Result};
use crate::base::text::digest;
use crate::measure::listing::setup_key;
use crate::measure::protocol::{Listed, Offer, Settings};
use crate::model::record::{self, Difference, Provider, Verdict};

/// The most lines of one file that are shown as differing.
const SHOWN_LINES: usize = 12;

pub(super) enum Entry {
    /// The base's case and the candidate's, which ask for the same work.
    Pair(Box<[Listed; 2]>),
    /// A case that has its verdict without being measured.
    Alone(Box<Listed>, Verdict),
}

pub(crate) struct Plan {
    /// The candidate's cases in order, then those that only the base has.
    pub(super) entries: Vec<Entry>,
    pub differences: Vec<Difference>,
}

impl Plan {
    pub fn new(
        mut base: Vec<Listed>,
        mut candidate: Vec<Listed>,
        filter: Option<&Regex>,
    ) -> Result<Self> {
        let mut scripts = [take_scripts(&mut base), take_scripts(&mut candidate)];
        let is_selected = |listed: &Listed| filter.is_none_or(|f| f.is_match(&listed.case.id));
        let base = base.into_iter().filter(is_selected).enumerate();
        let mut base: HashMap<_, _> = base.map(|(at, l)| (l.case.id.clone(), (at, l))).collect();
        let mut plan = Self {
            entries: Vec::new(),
            differences: Vec::new(),
        };
        for mut new in candidate.into_iter().filter(is_selected) {
            let entry = match base.remove(&new.case.id) {
                None => Entry::Alone(new.into(), Verdict::New),
                Some((_, old)) if old.case.identity != new.case.identity => {
                    plan.differences.push(Difference {
                        what: format!("{}: work", new.case.id),
                        base: old.case.identity,
                        candidate: new.case.identity.clone(),
                    });
                    Entry::Alone(new.into(), Verdict::NotComparable)
                }
                Some((_, mut old)) => {
                    let key = setup_key(&new.case.group);
                    old.settings.extend(scripts[0].remove_entry(&key));
                    new.settings.extend(scripts[1].remove_entry(&key));
                    refuse_erasure(&old, &new)?;
                    add_differences(&mut plan.differences, &old.settings, &new.settings);
                    Entry::Pair([old, new].into())
                }
            };
            plan.entries.push(entry);
        }
        let removed: BTreeMap<_, _> = base.into_values().collect();
        let removed = removed.into_values();
        (plan.entries).extend(removed.map(|old| Entry::Alone(old.into(), Verdict::Removed)));
        if plan.entries.is_empty() {
            let matching = filter.map_or(String::new(), |f| format!(" that matches \"{f}\""));
            return Err(Error::usage(format_args!(
                "neither side has a case{matching}; `twinbench list` prints the ids"
            )));
        }
        Ok(plan)
    }

    pub fn pairs(&self) -> usize {
        let is_pair = |entry: &&Entry| matches!(entry, Entry::Pair(_));
        self.entries.iter().filter(is_pair).count()
    }

    /// Equal in two shards only if they divide the same cases and test the same settings.
    pub fn digest(&self) -> String {
        let describe = |entry: &Entry| match entry {
            Entry::Pair(pair) => {
                let settings = pair.each_ref().map(|it| (&it.settings, &it.judged));
                digest(format!(
                    "{} {} {settings:?}",
                    pair[1].case.id, pair[1].case.identity
                ))
            }
            Entry::Alone(listed, verdict) => format!("{} {}\n", listed.case.id, verdict.name()),
        };
        let cases: String = self.entries.iter().map(describe).collect();
        digest(cases)
    }
}

/// The groups' set-up scripts, whichever cases carry them. Each goes to its group's first pair.
fn take_scripts(side: &mut [Listed]) -> Settings {
    let take = |listed: &mut Listed| {
        let key = setup_key(&listed.case.group);
        listed.declared.remove(&key);
        listed.settings.remove_entry(&key)
    };
    side.iter_mut().filter_map(take).collect()
}

/// A variable applies to both sides, and could make the gate compare a server with itself.
fn refuse_erasure(base: &Listed, candidate: &Listed) -> Result<()> {
    let differ = |what: &String| base.declared.get(what) != candidate.declared.get(what);
    let agree = |what: &String| base.settings.get(what) == candidate.settings.get(what);
    let mut names = base.declared.keys().chain(candidate.declared.keys());
    let Some(what) = names.find(|what| differ(what) && agree(what)) else {
        return Ok(());
    };
    let store = candidate.case.store.name();
    let source = candidate.settings.get(&format!("{store} server"));
    let kind = source.and_then(|source| source.split(' ').next());
    let variable = format!("TWINBENCH_{store}_{}", kind.unwrap_or("*")).to_uppercase();
    Err(Error::usage(format_args!(
        "the sides differ in their {what}, and {variable} would erase that difference: unset it"
    )))
}

fn add_differences(all: &mut Vec<Difference>, base: &Settings, candidate: &Settings) {
    for what in BTreeSet::from_iter(base.keys().chain(candidate.keys())) {
        let [old, new] = [base, candidate].map(|side| side.get(what).map_or("", String::as_str));
        if old == new {
            continue;
        }
        let mut shown = [lines_only_in(old, new), lines_only_in(new, old)];
        if shown.iter().all(Option::is_none) {
            shown[1] = Some("(the same lines, arranged differently)".to_owned());
        }
        let [base, candidate] = shown.map(|lines| lines.unwrap_or("(none)".to_owned()));
        let what = what.clone();
        let difference = Difference {
            what,
            base,
            candidate,
        };
        if !all.contains(&difference) {
            all.push(difference);
        }
    }
}

fn lines_only_in(text: &str, other: &str) -> Option<String> {
    let other: BTreeSet<&str> = other.lines().map(str::trim).chain([""]).collect();
    let lines = text.lines().map(str::trim);
    let lines: Vec<&str> = lines.filter(|line| !other.contains(line)).collect();
    let shown = lines[..lines.len().min(SHOWN_LINES)].join("; ");
    match lines.len() {
        0 => None,
        1..=SHOWN_LINES => Some(shown),
        n => Some(format!("{shown}; and {} more lines", n - SHOWN_LINES)),
    }
}

/// Adds what the running servers say of themselves, where that differs.
pub(super) fn add_server_differences(all: &mut Vec<Difference>, servers: &[record::Server]) {
    let [base, candidate] = [&servers[0], &servers[1]].map(|server| {
        let store = server.store.name();
        let product = format!("{} {}", server.product, server.version);
        let named = |(name, value): (_, &String)| (format!("{store} {name}"), value.clone());
        let mut settings: Settings = server.settings.iter().map(named).collect();
        settings.insert(format!("{store} product"), product);
        settings
    });
    // A server reports a setting that only one suite changed on that side alone.
    let [mut base, mut candidate] = [base, candidate];
    base.retain(|name, _| candidate.contains_key(name));
    candidate.retain(|name, _| base.contains_key(name));
    add_differences(all, &base, &candidate);
}

/// The one provider that suits both sides.
pub(super) fn common_provider([base, candidate]: [Offer; 2]) -> Result<Provider> {
    let is_throwaway = |offer: Offer| offer.provider != Provider::External;
    match (base.fixed, candidate.fixed) {
        _ if base.provider == candidate.provider => Ok(base.provider),
        (true, false) if is_throwaway(base) => Ok(base.provider),
        (false, true) if is_throwaway(candidate) => Ok(candidate.provider),
        // One of them could get no container.
        (false, false) => Ok(Provider::Process),
        _ => Err(Error::usage(format_args!(
            "the base's server is {} and the candidate's is {}, so the gate would measure the \
             difference between those: name both servers in the same way",
            kind(base.provider),
            kind(candidate.provider)
        ))),
    }
}

fn kind(provider: Provider) -> &'static str {
    match provider {
        Provider::Container => "a container",
        Provider::Process => "a child process",
        Provider::External => "reached by a URL",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_side_with_a_choice_follows_the_side_without_one() {
        use Provider::{Container, External, Process};
        let common = |sides: [(Provider, bool); 2]| {
            common_provider(sides.map(|(provider, fixed)| Offer { provider, fixed })).ok()
        };
        assert_eq!(common([(Container, false), (Process, true)]), Some(Process));
        assert_eq!(
            common([(Container, true), (Process, false)]),
            Some(Container)
        );
        assert_eq!(
            common([(Container, false), (Process, false)]),
            Some(Process)
        );
        assert_eq!(common([(External, true), (External, true)]), Some(External));
        assert_eq!(common([(Container, true), (Process, true)]), None);
        assert_eq!(common([(External, true), (Process, false)]), None);
    }

    #[test]
    fn of_a_file_only_the_lines_that_differ_are_shown_and_only_once() {
        let settings = |text: &str| Settings::from([("config".to_owned(), text.to_owned())]);
        let mut all = Vec::new();
        for _ in 0..2 {
            add_differences(&mut all, &settings("a\n  b\n\nc"), &settings("a\nc"));
        }
        let shown: Vec<_> = all.iter().map(|d| (&*d.base, &*d.candidate)).collect();
        assert_eq!(shown, [("b", "(none)")]);
    }

    #[test]
    fn plans_that_differ_past_the_lines_that_are_shown_have_different_digests() {
        let digest = |last: &str| {
            let mut candidate = crate::measure::scripted::listed("a");
            let lines: String = (0..SHOWN_LINES).map(|line| format!("{line}\n")).collect();
            candidate.settings.insert("config".to_owned(), lines + last);
            Plan::new(
                vec![crate::measure::scripted::listed("a")],
                vec![candidate],
                None,
            )
            .unwrap()
            .digest()
        };
        assert_eq!(digest("hz 10"), digest("hz 10"));
        assert_ne!(digest("hz 10"), digest("hz 20"));
    }
}
