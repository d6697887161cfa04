//! Uses every public item of this release, with the types and traits that it had. It is compiled
//! against the release and against today's crate, and never run. Do not edit it.

use std::fmt::{Debug, Display};
use std::process::ExitCode;
use std::rc::Rc;

use twinbench::seed::{Loaded, Tables};
use twinbench::{Bench, Error, Input};

/// Meets only the bounds that the release asks of a closure's error.
struct Failure(Rc<str>);

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// A client's state need not be `Sync`, and an operation's result need not be `Send`.
type State = std::cell::Cell<u64>;

fn operation(state: &mut State, input: &mut Input) -> Result<Rc<str>, Failure> {
    let key: u64 = input.key();
    let payload: &[u8] = input.payload();
    state.set(key + payload.len() as u64);
    let prefix: &str = Input::prefix(&*input);
    Ok(prefix.into())
}

fn bench() -> ExitCode {
    let not_send = Rc::new(1);
    let connect = move |url: &str| Ok::<_, Failure>(State::new(url.len() as u64 + *not_send));
    let _: Bench = Bench::default();
    Bench::new()
        .redis_setup(&String::from("SET a 1"))
        .mysql_setup(&String::from("DO 1"))
        .redis(&String::from("a"), connect.clone(), operation)
        .mysql(&String::from("b"), connect, operation)
        .run()
}

fn seed(url: &str) -> Result<u32, Error> {
    let tables: Tables = Tables::new(1u32, 1u64)
        .prefix("a")
        .prefix(String::from("b"))
        .seed(1u64)
        .threads(1usize)
        .skip_binary_log(true);
    let Loaded {
        created, reused, ..
    } = tables.load(url)?;
    let removed: u32 = tables.remove(url)?;
    Ok(created + reused + removed)
}

fn traits() {
    fn bench<T: Debug + Default>() {}
    fn input<T: Send + Sync>() {}
    fn error<T: std::error::Error + Clone + Send + Sync + 'static>() {}
    fn tables<T: Clone + Debug + Send + Sync>() {}
    fn loaded<T: Copy + Debug + Default + Eq + Send + Sync>() {}
    bench::<Bench>();
    input::<Input>();
    error::<Error>();
    tables::<Tables>();
    loaded::<Loaded>();
}

fn main() {
    let _: fn() -> ExitCode = twinbench::cli_main;
    let _ = (bench, seed, traits);
}
