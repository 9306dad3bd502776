//! An HTTP proxy whose socket is in a sandbox that has no other way out. A connection is for one host.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use url::{Position, Url};

use crate::policy::Host;

const LONGEST_HEAD: u64 = 64_000;
const MOST_CONNECTIONS: usize = 256;
const TICK: Duration = Duration::from_millis(500);

/// Gives the connection, or an HTTP status and a sentence.
pub type Connect = dyn Fn(&Host) -> Result<TcpStream, (u16, String)> + Send + Sync;

pub fn serve(socket: &TcpListener, is_over: impl Fn() -> bool, connect: &Arc<Connect>) {
    while !is_over() {
        if Arc::strong_count(connect) > MOST_CONNECTIONS {
            std::thread::sleep(TICK);
        } else if poll(&mut [PollFd::new(socket, PollFlags::IN)], TICK.try_into().ok().as_ref()) == Ok(1)
            && let Ok((client, _)) = socket.accept()
        {
            let connect = Arc::clone(connect);
            // Its program sees how it has failed.
            std::thread::spawn(move || relay(&client, &*connect).ok());
        }
    }
}

fn relay(mut client: &TcpStream, connect: &Connect) -> io::Result<()> {
    let mut incoming = BufReader::new(client);
    let lines = incoming.by_ref().take(LONGEST_HEAD).lines().map_while(io::Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let unreadable = || (400, "This is no request for an HTTP proxy.".to_owned());
    let (server, opening) = match read(&head).ok_or_else(unreadable).and_then(|it| Ok((connect(&it.0)?, it.1))) {
        Ok(connected) => connected,
        Err((status, why)) => {
            let length = why.len() + 1;
            return write!(
                client,
                "HTTP/1.1 {status} deskgate\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{why}\n"
            );
        }
    };
    [client, &server].into_iter().try_for_each(|it| it.set_nodelay(true))?;
    match opening {
        Some(opening) => (&server).write_all(opening.as_bytes())?,
        None => client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?,
    }
    std::thread::scope(|scope| {
        scope.spawn(|| [io::copy(&mut incoming, &mut &server).map(drop), server.shutdown(Shutdown::Both)]);
        let copied = io::copy(&mut &server, &mut client);
        client.shutdown(Shutdown::Both).and(copied.map(drop))
    })
}

/// The host, and for plain HTTP the head as a server takes it.
fn read(head: &[String]) -> Option<(Host, Option<String>)> {
    let (first, headers) = head.split_first()?;
    let [method, target, version] = first.split(' ').collect::<Vec<_>>().try_into().ok()?;
    if method == "CONNECT" {
        return Some((Host::of(&Url::parse(&format!("https://{target}")).ok()?)?, None));
    }
    let url = Url::parse(target).ok().filter(|url| url.scheme() == "http")?;
    let is_passed = |line: &&String| !["proxy-", "connection:"].iter().any(|it| line.to_lowercase().starts_with(it));
    let headers: String = headers.iter().filter(is_passed).map(|line| format!("{line}\r\n")).collect();
    let path = &url[Position::BeforePath..Position::AfterQuery];
    Some((Host::of(&url)?, Some(format!("{method} {path} {version}\r\n{headers}Connection: close\r\n\r\n"))))
}
