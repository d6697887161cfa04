//! Decides how the server that a suite asks for is had on this machine.

use std::path::Path;

use super::container::{Containers, Engine};
use super::program::{self, Program};
use super::{Endpoint, ServerSpec, Source, conda, own};
use crate::error::{Error, Result};
use crate::record::Provider;
use crate::store::Store;
use crate::{cancel, console};

#[derive(Clone)]
pub(super) enum Way {
    Container(Containers),
    Process(Program),
    Own(Endpoint),
}

impl Way {
    /// The first way that works, after pulling or installing what it needs.
    pub fn choose(spec: &ServerSpec, provider: Option<Provider>) -> Result<Self> {
        first(spec, provider, |step| step.take(spec.store)).0
    }

    pub fn provider(&self) -> Provider {
        match self {
            Self::Container(_) => Provider::Container,
            Self::Process(_) => Provider::Process,
            Self::Own(_) => Provider::External,
        }
    }
}

/// What would be used for a server, found without pulling, installing or starting one.
pub(crate) struct Preview {
    pub used: Result<String>,
    /// Why each earlier way would not be.
    pub passed_over: Vec<String>,
    /// What about the way used could spoil a measurement.
    pub warnings: Vec<String>,
}

pub(crate) fn preview(spec: &ServerSpec, provider: Option<Provider>) -> Preview {
    let mut warnings = Vec::new();
    let (used, passed_over) = first(spec, provider, |step| step.preview(spec, &mut warnings));
    Preview {
        used,
        passed_over,
        warnings,
    }
}

/// One way to try.
enum Step<'a> {
    Url(&'a Endpoint),
    Binary(&'a Path),
    Image(String),
    Matching(&'a str),
    Conda(&'a str),
    AnyVersion,
}

/// The result of the first step that `attempt` succeeds with, and the reasons against those before.
fn first<T>(
    spec: &ServerSpec,
    provider: Option<Provider>,
    mut attempt: impl FnMut(&Step) -> Result<T>,
) -> (Result<T>, Vec<String>) {
    let mut only = |step| (attempt(&step), Vec::new());
    let version = match &spec.source {
        Source::Url(endpoint) => return only(Step::Url(endpoint)),
        Source::Binary(path) => return only(Step::Binary(path)),
        Source::Image(image) => return only(Step::Image(image.clone())),
        Source::Version(version) => version,
    };
    let (container, process) = (Provider::Container, Provider::Process);
    let image = format!("{}:{version}", spec.store.name());
    let mut steps = vec![
        ("a container", container, Step::Image(image)),
        ("a program here", process, Step::Matching(version)),
        ("conda-forge", process, Step::Conda(version)),
    ];
    if spec.any_version {
        steps.push(("a compatible server", process, Step::AnyVersion));
    }
    let mut reasons = Vec::new();
    for (name, kind, step) in steps {
        let result = match provider.filter(|&only| only != kind) {
            Some(only) => Err(Error::failed(format!("the provider is {}", only.name()))),
            None => attempt(&step),
        };
        match (cancel::check(), result) {
            (Err(cancelled), _) => return (Err(cancelled), reasons),
            (_, Ok(found)) => return (Ok(found), reasons),
            (_, Err(reason)) => reasons.push(format!("{name}: {reason}")),
        }
    }
    (Err(no_way(spec.store, version, &reasons)), reasons)
}

fn no_way(store: Store, version: &str, reasons: &[String]) -> Error {
    let (title, name) = (store.title(), store.name());
    let variable = format!("TWINBENCH_{}", name.to_uppercase());
    let program = program::names(store)[0];
    let url = match store {
        Store::Redis => "redis://HOST:6379",
        Store::Mysql => "mysql://USER:PASSWORD@HOST:3306/DATABASE",
    };
    Error::failed(format_args!(
        "there is no way to get {title} {version} here\n  {}\n\
         Any one of these gives one:\n  \
         start Docker, and check it with: docker pull {name}:{version}\n  \
         put micromamba, mamba or conda on PATH, and twinbench installs {}\n  \
         name a program: export {variable}_BINARY=/path/to/{program}\n  \
         name your own server: export {variable}_URL={url}",
        reasons.join("\n  "),
        conda::package(store, version),
    ))
}

impl Step<'_> {
    fn take(&self, store: Store) -> Result<Way> {
        let program = match self {
            Self::Url(endpoint) => return Ok(Way::Own((*endpoint).clone())),
            Self::Image(image) => {
                let engine = Engine::shared()?;
                if !engine.has(image) {
                    console::note(format_args!("pulling {image}"));
                    engine.pull(image)?;
                }
                return Ok(Way::Container(Containers {
                    engine,
                    image: image.clone(),
                    snapshot: None,
                }));
            }
            Self::Binary(name) => Program::named(store, name)?,
            Self::Matching(version) => matching(store, version)?,
            Self::Conda(version) => match conda::installed(store, version) {
                Some(program) => program,
                None => conda::install(store, version)?,
            },
            Self::AnyVersion => program::all(store).next().ok_or_else(|| none_here(store))?,
        };
        Ok(Way::Process(program))
    }

    fn preview(&self, spec: &ServerSpec, warnings: &mut Vec<String>) -> Result<String> {
        match self {
            Self::Image(image) => {
                let engine = Engine::shared()?;
                let mut used = format!("a container from {image}");
                if !engine.has(image) {
                    engine.could_pull(image)?;
                    used += ", once it is pulled";
                }
                warnings.extend(engine.warnings());
                return Ok(used);
            }
            Self::Conda(version) if conda::installed(spec.store, version).is_none() => {
                let (package, tool) = (conda::package(spec.store, version), conda::tool()?);
                let tool = tool.display();
                return Ok(format!(
                    "a child process, once {tool} has installed {package}"
                ));
            }
            _ => {}
        }
        Ok(match self.take(spec.store)? {
            Way::Container(containers) => containers.image,
            Way::Process(program) => format!("a child process, {program}"),
            Way::Own(endpoint) => {
                let server = own::Visit::new(&endpoint).open(spec)?;
                let info = server.info();
                format!("{} {} at {}", info.product, info.version, info.source)
            }
        })
    }
}

fn matching(store: Store, version: &str) -> Result<Program> {
    let mut others = Vec::new();
    for program in program::all(store) {
        if program.is(store, version) {
            return Ok(program);
        }
        others.push(program.to_string());
    }
    if others.is_empty() {
        return Err(none_here(store));
    }
    Err(Error::failed(format!("found only {}", others.join(", "))))
}

fn none_here(store: Store) -> Error {
    let names = program::names(store).join(" or ");
    Error::failed(format_args!(
        "no working {names} is on PATH or in /usr/sbin"
    ))
}
