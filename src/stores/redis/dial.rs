//! Opens a logged-in, non-blocking socket for the `wire` driver.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::net::sockopt::{Timeout, set_socket_timeout};

use super::scanner::{Reading, Reply};
use super::{Check, redis_error};
use crate::base::error::Result;
use crate::model::{Address, Endpoint};

pub(super) fn dial(session: &Session) -> Result<OwnedFd> {
    let socket = connect(session).map_err(|error| {
        redis_error(format_args!(
            "cannot connect to {}: {error}",
            session.endpoint.address
        ))
    })?;
    let mut stream = std::fs::File::from(socket);
    for command in greeting(session) {
        exchange(&mut stream, &command)?;
    }
    rustix::io::ioctl_fionbio(&stream, true).map_err(redis_error)?;
    Ok(stream.into())
}

fn connect(session: &Session) -> io::Result<OwnedFd> {
    let timeout = session.endpoint.timeout;
    let socket = match &session.endpoint.address {
        Address::Unix(path) => OwnedFd::from(UnixStream::connect(path)?),
        Address::Tcp { host, port } => {
            let mut stream = Err(io::Error::other("the name has no address"));
            for address in (host.as_str(), *port).to_socket_addrs()? {
                stream = stream.or_else(|_| TcpStream::connect_timeout(&address, timeout));
            }
            let stream = stream?;
            stream.set_nodelay(true)?;
            OwnedFd::from(stream)
        }
    };
    set_socket_timeout(&socket, Timeout::Recv, Some(timeout))?;
    Ok(socket)
}

fn greeting(session: &Session) -> Vec<redis::Cmd> {
    let endpoint = &session.endpoint;
    let password = endpoint.password.as_ref().map(|password| password.reveal());
    let commands = [
        password.map(|password| redis::cmd("AUTH").arg(&endpoint.user).arg(password).clone()),
        endpoint
            .database
            .as_ref()
            .map(|number| redis::cmd("SELECT").arg(number).clone()),
        session.resp3.then(|| redis::cmd("HELLO").arg(3).clone()),
    ];
    commands.into_iter().flatten().collect()
}

fn exchange(stream: &mut (impl Read + Write), command: &redis::Cmd) -> Result<()> {
    stream
        .write_all(&command.get_packed_command())
        .map_err(redis_error)?;
    let value = redis::Parser::new()
        .parse_value(stream)
        .map_err(redis_error)?;
    Check::Any
        .is_miss(&Reply::of(&value, Reading::Summary))
        .map(drop)
}

/// How a workload's clients connect.
#[derive(Clone)]
pub(crate) struct Session {
    pub endpoint: Endpoint,
    pub seed: u64,
    pub resp3: bool,
    /// A new connection for each batch.
    pub reconnect: bool,
}
