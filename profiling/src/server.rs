//! puffin_http, on loopback only.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::mpsc;
use std::time::Duration;

use crate::next_frame;
use crate::scopes::ScopesOn;

/// How long a server that is dropped waits for viewers to take the last frames.
const LINGER: Duration = Duration::from_secs(1);

/// Why a [`Server`] did not start.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    /// Something else listens there.
    #[error("{0} is already in use: close the program that has it, or choose another port")]
    PortTaken(SocketAddr),
    /// The system refused the socket or the thread.
    #[error("cannot serve on {0}: {1}")]
    Refused(SocketAddr, io::Error),
}

/// Sends each frame to the `puffin_viewer`s on this machine that have connected. Scopes are on while it lives.
#[must_use = "dropping it stops the server"]
pub struct Server {
    /// `None` only while it is dropped.
    server: Option<puffin_http::Server>,
    address: SocketAddr,
    _scopes: ScopesOn,
}

impl Server {
    /// Where `puffin_viewer` looks unless it is told otherwise.
    pub const DEFAULT_PORT: u16 = puffin_http::DEFAULT_PORT;

    /// Listens on `port` of 127.0.0.1, or on a free one if that is 0.
    pub fn start(port: u16) -> Result<Self, ServerError> {
        let mut address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        if port == 0 {
            // puffin_http does not say which port it was given.
            let free = TcpListener::bind(address).and_then(|listener| listener.local_addr());
            address = free.map_err(|cause| ServerError::Refused(address, cause))?;
        }
        let server = puffin_http::Server::new(&address.to_string()).map_err(|error| {
            match error.downcast::<io::Error>().unwrap_or_else(io::Error::other) {
                cause if cause.kind() == io::ErrorKind::AddrInUse => ServerError::PortTaken(address),
                cause => ServerError::Refused(address, cause),
            }
        })?;
        Ok(Self { server: Some(server), address, _scopes: ScopesOn::new() })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// How many viewers are connected. One is let in, or found to have left, only when a frame ends.
    pub fn viewers(&self) -> usize {
        self.server.as_ref().map_or(0, puffin_http::Server::num_clients)
    }
}

impl Drop for Server {
    /// Ends the current frame, so that viewers get it too.
    fn drop(&mut self) {
        next_frame();
        // puffin_http waits until every viewer has read everything, which one that is suspended never does.
        let (server, (done, is_done)) = (self.server.take(), mpsc::channel::<()>());
        if std::thread::Builder::new().spawn(move || drop((server, done))).is_ok() {
            let _ = is_done.recv_timeout(LINGER);
        }
    }
}
