//! Listens at a sandbox: one thread answers its operations on files, and another is its proxy.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use super::Sandbox;
use super::effects::Effects;
use super::layout::Layout;
use super::watch::Watch;
use crate::config::Settings;
use crate::gate::Step;
use crate::outcome::{Reply, Result};
use crate::policy::{Facts, Host, SHELL_NETWORK};
use crate::tools::web::known_addresses;
use crate::trap::{Door, Trap, proxy};

/// What an app or a server changes with no such pause between is taken back as one.
const REST: Duration = Duration::from_secs(1);
const CONNECTING: Duration = Duration::from_secs(10);

/// Has a command in a sandbox make one call that is paused.
pub fn try_journal(settings: &Settings) -> Result<(), String> {
    let mut command = Command::new(super::find(settings).ok_or("there is no sandbox")?);
    command.args(["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]);
    let attempt = || {
        let door = Door::open(&mut command, false)?;
        command.args(["/bin/sh", "-c", ": >/dev/null"]).stdin(Stdio::null()).stdout(Stdio::null());
        let child = command.stderr(Stdio::piped()).spawn()?;
        drop(command);
        if let Some((listener, _)) = door.receive() {
            let mut trap = Trap::new(listener, Vec::new());
            let mut paused = trap.next(CONNECTING)?.ok_or(io::ErrorKind::TimedOut)?;
            let read = std::mem::replace(&mut paused.operation, Ok(None)).map(drop);
            trap.answer(paused, read);
        }
        child.wait_with_output()
    };
    let output = attempt().map_err(|error| error.to_string())?;
    let why = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(format!("a paused call did not go on: {}", why.trim())) }
}

/// Adds to `command` what goes before the program. `keep` lives until that has begun.
pub(super) fn start(
    watch: &Arc<Watch>,
    command: &mut Command,
    sandbox: &Sandbox,
    layout: &Layout,
    keep: impl Send + 'static,
) -> Result<()> {
    let (door, watch) = (Door::open(command, sandbox.has_proxy)?, Arc::clone(watch));
    let (roots, hidden, by_effect) =
        (watch.settings().policy.files.roots.clone(), layout.hidden.clone(), sandbox.by_effect);
    std::thread::spawn(move || {
        if let (Some((listener, socket)), ()) = (door.receive(), drop(keep)) {
            let watching = Arc::clone(&watch);
            socket.map(|socket| {
                let asking = Arc::clone(&watching);
                let connect: Arc<proxy::Connect> = Arc::new(move |host| connect(&asking, host));
                std::thread::spawn(move || proxy::serve(&socket, || watching.state.lock().is_over, &connect))
            });
            listen(&watch, Trap::new(listener, roots.clone()), Effects::new(&watch, roots, hidden, by_effect));
        }
        if !watch.is_command() {
            watch.state.lock().is_over = true;
            watch.finish(&mut Reply::ok());
        }
    });
    Ok(())
}

fn listen(watch: &Watch, mut trap: Trap, mut effects: Effects) {
    while let Ok(paused) = trap.next(REST) {
        if let Some(mut paused) = paused {
            let answer = match std::mem::replace(&mut paused.operation, Ok(None)) {
                Ok(Some(operation)) => effects.prepare(&mut trap, paused.thread, &operation),
                other => other.map(drop),
            };
            trap.answer(paused, answer);
        } else if watch.state.lock().is_over {
            break;
        } else if watch.rest() {
            effects.forget();
        }
    }
}

/// A name server learns a name only once the connection has passed the gate.
fn connect(watch: &Watch, host: &Host) -> Result<TcpStream, (u16, String)> {
    let (listed, known) = (watch.settings().policy.network.clone().unwrap_or_default(), known_addresses(host));
    let connects = known.iter().map(|address| (host.clone(), *address)).collect();
    let mut step =
        Step::new("connect to", host.to_string(), Facts { connects, ..Facts::of(listed.finding(SHELL_NETWORK, host)) });
    step.description.advice = format!("The person can add it to {SHELL_NETWORK}.");
    if !watch.ask(&format!("host {host} {}", host.port()), step) {
        return Err((403, format!("deskgate does not let this reach {host}. See {SHELL_NETWORK}.")));
    }
    let failed = |error: io::Error| (502, format!("{host} did not answer: {error}."));
    let found: Vec<SocketAddr> = match host.domain().filter(|_| known.is_empty()) {
        Some(name) => (name, host.port()).to_socket_addrs().map_err(failed)?.collect(),
        None => known.into_iter().map(|address| (address, host.port()).into()).collect(),
    };
    if let Some(reason) = found.iter().find_map(|address| listed.refusal(SHELL_NETWORK, host, address.ip())) {
        watch.refuse(reason.clone());
        return Err((403, reason));
    }
    let none = Err(io::ErrorKind::NotFound.into());
    found.iter().fold(none, |last, next| last.or_else(|_| TcpStream::connect_timeout(next, CONNECTING))).map_err(failed)
}
