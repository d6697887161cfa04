//! The `wire` driver of any store: many connections on one thread, plain or over TLS, with one write
//! and usually one read for each round trip.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::{Dispatcher, Driver, Outcome, Socket, Ticket};
use crate::base::cancel;
use crate::base::error::{Context, Error, Result};

/// Shared by a thread's connections, and small enough to stay in the core's cache.
const READ_BUFFER: usize = 256 * 1024;

const WAITING: &str = "waiting for the server";

/// One client's side of a store's protocol. Only `connect` does I/O.
pub(crate) trait Exchange: Send + 'static {
    /// What it sends before it hangs up.
    const GOODBYE: &[u8] = b"";

    /// Opens a connection and logs in.
    fn connect(&mut self) -> Result<Socket>;

    /// Draws and encodes the next batch. Not part of the batch's latency.
    fn renew(&mut self, ticket: Ticket) -> Result<()>;

    /// What the replies so far allow it to send, and has not been sent.
    fn unsent(&self) -> &[u8];

    fn mark_sent(&mut self, count: usize);

    /// Checks the next bytes from the server, which may be cut anywhere.
    fn receive(&mut self, bytes: &[u8]) -> Result<()>;

    /// What the batch did, once all of it is answered.
    fn outcome(&self) -> Option<Outcome>;

    /// In a mix, the index of each operation of the batch.
    fn members(&self) -> &[usize];

    /// Fails, or gives a new connection on which the rest of the batch is to be sent.
    fn lost(&mut self, error: io::Error) -> Result<Socket>;

    /// How long the server may be silent before the connection counts as lost.
    fn timeout(&self) -> Duration;

    /// Whether each batch has a new connection.
    fn reconnects(&self) -> bool {
        false
    }
}

pub(crate) struct EventLoop<E: Exchange> {
    poll: Poll,
    connections: Vec<Connection<E>>,
    buffer: Box<[u8]>,
    /// Connections whose batch is not due yet, soonest first.
    waiting: VecDeque<(usize, Ticket)>,
    in_flight: usize,
}

struct Connection<E: Exchange> {
    socket: Socket,
    exchange: E,
    /// The batch in flight, and when its first byte was written.
    flight: Option<(Ticket, Instant)>,
    /// When it was first seen to have had no event.
    silent_since: Option<Instant>,
}

impl<E: Exchange> EventLoop<E> {
    /// Connects `clients` clients, and deals them out to `threads` loops. `during` adds to an error
    /// which client had it.
    pub fn all(
        clients: u32,
        threads: u32,
        exchange: impl Fn(u32) -> E,
        during: impl Fn(Error, u32) -> Error,
    ) -> Result<Vec<Box<dyn Driver>>> {
        let threads = threads.clamp(1, clients) as usize;
        let mut loops = (0..threads)
            .map(|_| Self::new())
            .collect::<Result<Vec<_>>>()?;
        for client in 0..clients {
            cancel::check()?;
            let added = loops[client as usize % threads].add(exchange(client));
            added.map_err(|error| during(error, client))?;
        }
        Ok(loops.into_iter().map(|it| Box::new(it) as _).collect())
    }

    fn new() -> Result<Self> {
        Ok(Self {
            poll: Poll::new().context(WAITING)?,
            connections: Vec::new(),
            buffer: vec![0; READ_BUFFER].into(),
            waiting: VecDeque::new(),
            in_flight: 0,
        })
    }

    fn add(&mut self, mut exchange: E) -> Result<()> {
        let socket = register(
            self.poll.registry(),
            exchange.connect()?,
            self.connections.len(),
        )?;
        self.connections.push(Connection {
            socket,
            exchange,
            flight: None,
            silent_since: None,
        });
        Ok(())
    }

    #[inline]
    fn accept(&mut self, index: usize, ticket: Option<Ticket>) -> Result<()> {
        let Some(ticket) = ticket else { return Ok(()) };
        self.connections[index].exchange.renew(ticket)?;
        if ticket.due.is_some() {
            self.waiting.push_back((index, ticket));
            return Ok(());
        }
        self.launch(index, ticket)
    }

    #[inline]
    fn launch(&mut self, index: usize, ticket: Ticket) -> Result<()> {
        let connection = &mut self.connections[index];
        connection.flight = Some((ticket, Instant::now()));
        connection.silent_since = None;
        self.in_flight += 1;
        self.write(index)
    }

    #[inline]
    fn write(&mut self, index: usize) -> Result<()> {
        let Connection {
            socket, exchange, ..
        } = &mut self.connections[index];
        match socket.send(exchange.unsent()) {
            Ok(count) => exchange.mark_sent(count),
            Err(error) => {
                // A server that refuses a command and hangs up has usually said why first.
                let said = socket.receive(&mut self.buffer, true, |it| exchange.receive(it));
                let error = said.map_or_else(Ok, |said| said.map(|()| error))?;
                self.replace(index, error)?;
            }
        }
        Ok(())
    }

    /// The new socket is writable, and that event sends the rest of the batch.
    #[cold]
    fn replace(&mut self, index: usize, error: io::Error) -> Result<()> {
        let connection = &mut self.connections[index];
        let socket = connection.exchange.lost(error)?;
        connection.socket = register(self.poll.registry(), socket, index)?;
        connection.silent_since = None;
        Ok(())
    }

    /// Sends the batches that are due, and says how long it is until the next.
    fn launch_due(&mut self, dispatcher: &Dispatcher) -> Result<Option<Duration>> {
        while let Some(&(index, ticket)) = self.waiting.front() {
            if dispatcher.withdraws(ticket, Duration::ZERO) {
                self.waiting.pop_front();
                continue;
            }
            if let Some(wait) = ticket
                .due
                .and_then(|due| due.checked_duration_since(Instant::now()))
            {
                return Ok(Some(wait));
            }
            self.waiting.pop_front();
            self.launch(index, ticket)?;
        }
        Ok(None)
    }

    fn wait(&mut self, events: &mut Events, until_due: Option<Duration>) -> Result<()> {
        let mut timeout = cancel::POLL;
        if let Some(wait) = until_due {
            // epoll rounds a time-out up to milliseconds, which would count as latency. Waiting on
            // the epoll descriptor itself is exact.
            let wait = Timespec::try_from(wait.min(timeout)).context(WAITING)?;
            let _ = rustix::event::poll(
                &mut [PollFd::new(self.poll.registry(), PollFlags::IN)],
                Some(&wait),
            );
            timeout = Duration::ZERO;
        }
        match self.poll.poll(events, Some(timeout)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            result => result.context(WAITING),
        }
    }

    #[inline]
    fn serve(&mut self, event: &mio::event::Event, dispatcher: &mut Dispatcher) -> Result<()> {
        let (index, closed) = (event.token().0, event.is_read_closed());
        let connection = &mut self.connections[index];
        connection.silent_since = None;
        if event.is_readable() || closed {
            let take = |bytes: &[u8]| connection.exchange.receive(bytes);
            match connection.socket.receive(&mut self.buffer, closed, take) {
                Ok(checked) => checked?,
                Err(error) => return self.replace(index, error),
            }
        }
        let Some((ticket, sent)) = connection.flight else {
            return Ok(());
        };
        let Some(outcome) = connection.exchange.outcome() else {
            return self.write(index);
        };
        connection.flight = None;
        self.in_flight -= 1;
        let members = connection.exchange.members();
        let next = dispatcher.next(index, ticket, sent, outcome, members);
        if connection.exchange.reconnects() && next.is_some() {
            let socket = connection.exchange.connect()?;
            connection.socket = register(self.poll.registry(), socket, index)?;
        }
        self.accept(index, next)
    }

    fn check_time_outs(&mut self, now: Instant) -> Result<()> {
        let is_late = |it: &mut Connection<E>| {
            it.flight.is_some()
                && now - *it.silent_since.get_or_insert(now) >= it.exchange.timeout()
        };
        if let Some(index) = self.connections.iter_mut().position(is_late) {
            self.replace(index, io::ErrorKind::TimedOut.into())?;
        }
        Ok(())
    }
}

impl<E: Exchange> Driver for EventLoop<E> {
    fn drive(&mut self, dispatcher: &mut Dispatcher) -> Result<()> {
        let mut events = Events::with_capacity(self.connections.len());
        for index in 0..self.connections.len() {
            self.accept(index, dispatcher.first())?;
        }
        let mut checked = Instant::now();
        while (self.in_flight > 0 || !self.waiting.is_empty()) && !dispatcher.aborted() {
            let until_due = self.launch_due(dispatcher)?;
            if self.in_flight == 0 && until_due.is_none() {
                break;
            }
            self.wait(&mut events, until_due)?;
            for event in &events {
                self.serve(event, dispatcher)?;
            }
            let now = Instant::now();
            if now - checked >= cancel::POLL {
                self.check_time_outs(now)?;
                checked = now;
            }
        }
        Ok(())
    }
}

impl<E: Exchange> Drop for Connection<E> {
    fn drop(&mut self) {
        if self.flight.is_none() {
            let _ = self.socket.send(E::GOODBYE);
        }
    }
}

/// Events are edge-triggered, so asking for both kinds once costs nothing later.
fn register(registry: &Registry, socket: Socket, index: usize) -> Result<Socket> {
    rustix::io::ioctl_fionbio(&socket, true).context(WAITING)?;
    let (source, interest) = (
        socket.as_fd().as_raw_fd(),
        Interest::READABLE | Interest::WRITABLE,
    );
    let registered = registry.register(&mut SourceFd(&source), Token(index), interest);
    registered.context(WAITING).map(|()| socket)
}
