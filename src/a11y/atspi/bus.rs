//! The accessibility bus: calls with a deadline, and the few events that say where to look.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use zbus::fdo::Error::{LimitsExceeded, NoMemory, NoReply};
use zbus::{Connection, MessageStream};
use zbus::{DynamicType, OwnedObjectPath, OwnedVariant, Type};

use super::tree::NodeId;

pub const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
pub const ACTION: &str = "org.a11y.atspi.Action";
pub const APPLICATION: &str = "org.a11y.atspi.Application";
pub const COMPONENT: &str = "org.a11y.atspi.Component";
pub const DOCUMENT: &str = "org.a11y.atspi.Document";
pub const SELECTION: &str = "org.a11y.atspi.Selection";
pub const TABLE: &str = "org.a11y.atspi.Table";
pub const TEXT: &str = "org.a11y.atspi.Text";
pub const VALUE: &str = "org.a11y.atspi.Value";
pub const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const REGISTRY: &str = "org.a11y.atspi.Registry";
pub const ROOT: &str = "/org/a11y/atspi/accessible/root";
/// Whoever calls this becomes a client of the app, until it leaves the bus.
const OWN_SOCKET: &str = "GetApplicationBusAddress";

const WATCHED: [&str; 2] = ["focused", "showing"];

pub type Reference = (String, OwnedObjectPath);

/// What one app last announced, the latest last. These are hints: each is checked before it is believed.
#[derive(Clone, Default)]
pub struct Hints {
    pub focused: Vec<NodeId>,
    /// Qt's context menus are in no tree, and are found only here.
    pub shown: Vec<NodeId>,
    /// A dialog that was found through them, which later events must not push out.
    pub dialog: Option<NodeId>,
}

pub struct Bus {
    connection: Connection,
    address: String,
    /// Connections straight to apps, by their name on the bus. Each saves two hops of every call.
    direct: RefCell<HashMap<String, Connection>>,
    hints: Arc<Mutex<HashMap<String, Hints>>>,
    _listener: AbortOnDropHandle<()>,
}

impl Bus {
    /// `known` is the address that the display gives; `session` the session bus to ask otherwise.
    pub async fn open(known: Option<String>, session: Option<String>) -> zbus::Result<Self> {
        let direct = match known {
            Some(address) => connect(&address).await.ok().zip(Some(address)),
            None => None,
        };
        let (connection, address) = match direct {
            Some(found) => found,
            None => {
                let session = match session {
                    Some(address) => connect(&address).await?,
                    None => Connection::session().await?,
                };
                let reply = session
                    .call_method(Some("org.a11y.Bus"), "/org/a11y/bus", Some("org.a11y.Bus"), "GetAddress", &())
                    .await?;
                let address: String = reply.body().deserialize()?;
                (connect(&address).await?, address)
            }
        };

        let mut streams = Vec::new();
        for state in WATCHED {
            let rule =
                format!("type='signal',interface='org.a11y.atspi.Event.Object',member='StateChanged',arg0='{state}'");
            streams.push(MessageStream::for_match_rule(rule.as_str(), &connection, None).await?);
        }
        let hints = Arc::default();
        let listener = tokio::spawn(listen(futures_util::stream::select_all(streams), Arc::clone(&hints)));
        Ok(Self { connection, address, direct: RefCell::default(), hints, _listener: AbortOnDropHandle::new(listener) })
    }

    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }

    pub fn hints(&self, owner: &str) -> Hints {
        self.hints.lock().get(owner).cloned().unwrap_or_default()
    }

    pub fn note_dialog(&self, owner: &str, dialog: Option<NodeId>) {
        self.hints.lock().entry(owner.into()).or_default().dialog = dialog;
    }

    pub fn asker(&self, limit: Duration) -> Asker<'_> {
        Asker { bus: self, deadline: Instant::now() + limit, late: Cell::new(false) }
    }
}

async fn connect(address: &str) -> zbus::Result<Connection> {
    zbus::connection::Builder::address(address).build().await
}

async fn listen(
    mut events: impl StreamExt<Item = zbus::Result<zbus::Message>> + Unpin,
    hints: Arc<Mutex<HashMap<String, Hints>>>,
) {
    while let Some(Ok(event)) = events.next().await {
        let (header, body) = (event.header(), event.body());
        let (Some(owner), Some(path)) = (header.sender(), header.path()) else { continue };
        // Toolkits differ in what follows the first two fields.
        let Ok(body) = body.deserialize::<zbus::Structure>() else { continue };
        let [state, on, ..] = body.fields() else { continue };
        if i32::try_from(on) != Ok(1) {
            continue;
        }
        let node = NodeId { owner: owner.to_string(), path: path.to_string() };
        let mut hints = hints.lock();
        let hints = hints.entry(owner.to_string()).or_default();
        let (list, length) = match <&str>::try_from(state) {
            Ok("focused") => (&mut hints.focused, 3),
            _ => (&mut hints.shown, 8),
        };
        list.retain(|earlier| *earlier != node);
        list.push(node);
        list.drain(..list.len().saturating_sub(length));
    }
}

/// Makes calls until its time is up. After that every answer is `None`, and `is_late` says that this was why.
pub struct Asker<'a> {
    pub bus: &'a Bus,
    deadline: Instant,
    late: Cell<bool>,
}

impl Asker<'_> {
    pub fn is_late(&self) -> bool {
        self.late.get()
    }

    pub async fn call<R>(
        &self,
        node: &NodeId,
        interface: &str,
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Option<R>
    where
        R: DeserializeOwned + Type,
    {
        if self.is_late() {
            return None;
        }
        let direct = self.bus.direct.borrow().get(&node.owner).filter(|direct| !direct.is_closed()).cloned();
        let connection = direct.as_ref().unwrap_or(&self.bus.connection);
        let call = connection.call_method(Some(node.owner.as_str()), node.path.as_str(), Some(interface), method, body);
        match timeout_at(self.deadline, call).await {
            Ok(Ok(reply)) => reply.body().deserialize().ok(),
            Ok(Err(zbus::Error::MethodError(..))) => None,
            Ok(Err(zbus::Error::FDO(error))) if !matches!(*error, NoReply(_) | LimitsExceeded(_) | NoMemory(_)) => None,
            // A broken bus, like a silent app, must not read as a control that has nothing to say.
            _ => {
                self.late.set(true);
                // Half a message may have gone out.
                self.bus.direct.borrow_mut().remove(&node.owner);
                None
            }
        }
    }

    pub async fn get<R: TryFrom<OwnedVariant>>(&self, node: &NodeId, interface: &str, property: &str) -> Option<R> {
        self.call::<OwnedVariant>(node, PROPERTIES, "Get", &(interface, property)).await?.try_into().ok()
    }

    /// A call that answers with another node.
    pub async fn node(
        &self,
        node: &NodeId,
        interface: &str,
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Option<NodeId> {
        node_id(self.call(node, interface, method, body).await?)
    }

    /// Never for a node that may have very many: asking a sheet for its cells wedges the app.
    pub async fn children(&self, node: &NodeId) -> Vec<NodeId> {
        let children: Option<Vec<Reference>> = self.call(node, ACCESSIBLE, "GetChildren", &()).await;
        children.into_iter().flatten().filter_map(node_id).collect()
    }

    /// The first node to which this one has a relation of this kind.
    pub async fn related(&self, node: &NodeId, wanted: u32) -> Option<NodeId> {
        let relations: Vec<(u32, Vec<Reference>)> = self.call(node, ACCESSIBLE, "GetRelationSet", &()).await?;
        relations.into_iter().filter(|(kind, _)| *kind == wanted).flat_map(|(_, targets)| targets).find_map(node_id)
    }

    pub async fn attributes(&self, node: &NodeId) -> HashMap<String, String> {
        self.call(node, ACCESSIBLE, "GetAttributes", &()).await.unwrap_or_default()
    }

    pub async fn parent(&self, node: &NodeId) -> Option<NodeId> {
        node_id(self.get(node, ACCESSIBLE, "Parent").await?).filter(|parent| parent.path != ROOT)
    }

    /// Has apps announce the focus and what they show. From then on GTK 3 also reports every key, which slows typing
    /// in it several times over, so this waits for an app that cannot be read well without.
    pub async fn subscribe(&self) {
        let registry = NodeId { owner: REGISTRY.into(), path: "/org/a11y/atspi/registry".into() };
        for state in WATCHED {
            self.call::<()>(&registry, REGISTRY, "RegisterEvent", &format!("object:state-changed:{state}")).await;
        }
    }

    /// Chromium crashes if its last client leaves the bus while it reports a key. A client that is gone before Chromium
    /// has begun to watch it is never seen to leave, so this one asks and goes at once. That is a race, hence the repeats.
    pub async fn leave_a_client(&self, root: &NodeId) {
        let visit = async || {
            let passing = connect(&self.bus.address).await?;
            let call = zbus::Message::method_call(root.path.as_str(), OWN_SOCKET);
            passing.send(&call.destination(root.owner.as_str()).interface(APPLICATION).build(&())?).await?;
            passing.close().await
        };
        for _ in 0..8 {
            let _ = timeout_at(self.deadline, visit()).await;
        }
    }

    /// From now on, calls go straight to this app, if it has a socket of its own and the OS says that it is `pid`'s.
    pub async fn go_direct(&self, root: &NodeId, pid: u32) {
        let connecting = async {
            // For as long as whoever has asked is on the bus, GTK 3 reports every key, which slows typing down.
            let passing = connect(&self.bus.address).await.ok()?;
            let asking =
                passing.call_method(Some(root.owner.as_str()), root.path.as_str(), Some(APPLICATION), OWN_SOCKET, &());
            let address: String = asking.await.ok()?.body().deserialize().ok()?;
            passing.close().await.ok()?;
            let socket =
                address.starts_with("unix:path=").then(|| zbus::connection::Builder::address(address.as_str()))?;
            let direct = socket.p2p().build().await.ok()?;
            (direct.peer_creds().await.ok()?.process_id() == Some(pid)).then_some(direct)
        };
        if let Ok(Some(direct)) = timeout_at(self.deadline, connecting).await {
            self.bus.direct.borrow_mut().insert(root.owner.clone(), direct);
        }
    }

    /// The root of each app on the bus, by pid. The bus itself says whose connection it is, so a frozen app stops nothing.
    pub async fn apps(&self) -> HashMap<u32, NodeId> {
        let roots = self.children(&NodeId { owner: REGISTRY.into(), path: ROOT.into() }).await;
        let bus = NodeId { owner: "org.freedesktop.DBus".into(), path: "/org/freedesktop/DBus".into() };
        let pids =
            roots.iter().map(|root| self.call::<u32>(&bus, &bus.owner, "GetConnectionUnixProcessID", &root.owner));
        let pids = futures_util::future::join_all(pids).await;
        self.bus.direct.borrow_mut().retain(|owner, _| roots.iter().any(|root| root.owner == *owner));
        self.bus.hints.lock().retain(|owner, _| roots.iter().any(|root| root.owner == *owner));
        pids.into_iter().zip(roots).filter_map(|(pid, root)| Some((pid?, root))).collect()
    }
}

pub fn node_id((owner, path): Reference) -> Option<NodeId> {
    (!owner.is_empty() && path.as_str() != "/org/a11y/atspi/null").then(|| NodeId { owner, path: path.to_string() })
}
