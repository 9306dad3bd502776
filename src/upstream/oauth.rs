//! OAuth for a server at a URL: signing in, and the tokens that are stored for it.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialRefreshGuard,
    CredentialStore, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use url::Url;

use crate::config::{Home, OAuth, Server, Way};
use crate::outcome::{Failure, log_failure};
use crate::secrets;
use crate::text::digest;

const FORMAT: u32 = 1;
const SIGNING_IN: Duration = Duration::from_secs(300);

/// One file for each URL, so that a token never goes to another.
struct Tokens(PathBuf);

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    credentials: StoredCredentials,
}

/// A manager that has the stored tokens, and refreshes them.
pub(super) async fn stored(home: &Home, name: &str, url: &Url, client: &OAuth) -> Result<AuthorizationManager, String> {
    let mut manager = manager(home, url).await.map_err(|error| error.to_string())?;
    if !manager.initialize_from_store().await.map_err(|error| crate::http::cause(&error))? {
        return Err(format!("nobody has signed in; the person has to run `deskgate mcp login {name}`"));
    }
    if let Some((id, secret)) = client.client_id.as_ref().zip(client.client_secret.as_ref()) {
        let config = OAuthClientConfig::new(id, url.as_str()).with_client_secret(secret);
        manager.configure_client(config).map_err(|error| error.to_string())?;
    }
    Ok(manager)
}

/// Leads the person through the authorization in a browser. `show` is given the address to open.
pub async fn login(home: &Home, server: &Server, show: impl FnOnce(&str)) -> Result<(), Failure> {
    let Way::Web { url, oauth: Some(client), .. } = server.contact.expanded()? else {
        return Err(format!("the server {} has no `auth: oauth`", server.name).into());
    };
    let mut manager = manager(home, &url.parse()?).await?;
    manager.set_metadata(manager.resolve_metadata().await?.metadata);
    let listener = TcpListener::bind(("127.0.0.1", client.redirect_port.unwrap_or(0))).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let mut request = AuthorizationRequest::new(format!("{origin}/callback"))
        .with_client_name(client.client_name.as_deref().unwrap_or(env!("CARGO_PKG_NAME")))
        .with_scopes(client.scope.iter().flat_map(|scope| scope.split_whitespace()));
    if let Some(id) = client.client_id {
        request = request.with_preregistered_client(id);
    }
    if let Some(secret) = client.client_secret {
        request = request.with_client_secret(secret);
    }
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
    show(session.get_authorization_url());

    let returning = async {
        loop {
            let (mut browser, mut line) = (BufReader::new(listener.accept().await?.0), String::new());
            // A browser also opens connections that it does not use.
            let _ =
                tokio::time::timeout(Duration::from_secs(2), (&mut browser).take(16_000).read_line(&mut line)).await;
            let Some(path) = line.split(' ').nth(1).filter(|path| path.starts_with("/callback?")) else { continue };
            let done = session.handle_callback_url(&format!("{origin}{path}")).await;
            let page =
                done.as_ref().map_or("That did not work. See the terminal.", |_| "Signed in. You can close this tab.");
            let page = format!("HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n{page}\n");
            log_failure("answering a browser", browser.write_all(page.as_bytes()).await);
            return Ok(done.map(drop)?);
        }
    };
    tokio::time::timeout(SIGNING_IN, returning).await.map_err(|_| "nobody signed in within five minutes")?
}

async fn manager(home: &Home, url: &Url) -> Result<AuthorizationManager, AuthError> {
    crate::http::prepare();
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url.clone()).await?;
    let file = home.folder("oauth").map_err(broken)?.join(digest([url.as_str()])).with_extension("json");
    manager.set_credential_store(Tokens(file));
    Ok(manager)
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let stored: Stored = match std::fs::read(&self.0) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            bytes => serde_json::from_slice(&bytes.map_err(broken)?).map_err(broken)?,
        };
        if stored.format != FORMAT {
            return Err(broken("the tokens were stored by a newer deskgate"));
        }
        remember(&stored.credentials);
        Ok(Some(stored.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        remember(&credentials);
        // Only its owner can open such a file.
        let draft = tempfile::NamedTempFile::new_in(self.0.parent().unwrap_or(&self.0)).map_err(broken)?;
        serde_json::to_writer(&draft, &Stored { format: FORMAT, credentials }).map_err(broken)?;
        draft.as_file().sync_all().map_err(broken)?;
        draft.persist(&self.0).map(drop).map_err(broken)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        std::fs::remove_file(&self.0).map_err(broken)
    }

    /// A refresh token is often good for one use, and several servers share it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let lock = File::create(self.0.with_extension("lock")).map_err(broken)?;
        let locked = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await.map_err(broken)?;
        Ok(Some(CredentialRefreshGuard::new(locked.map_err(broken)?)))
    }
}

fn remember(credentials: &StoredCredentials) {
    let tokens = serde_json::to_value(&credentials.token_response).unwrap_or_default();
    ["access_token", "refresh_token"].into_iter().for_each(|name| secrets::remember(super::text(&tokens, name)));
}

fn broken(error: impl std::fmt::Display) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}
