//! Upstream tools as they were first seen or last trusted, and as each server last listed them.

use rusqlite::OptionalExtension;
use serde_json::Value;

use super::Store;
use crate::json::canonical;
use crate::outcome::Result;

/// A tool that is held, because its definition is not the one that is trusted.
pub struct Drift {
    pub server: String,
    pub tool: String,
    pub trusted: Value,
    pub found: Value,
}

impl Store {
    /// Which of these definitions differ from the trusted ones. One that is seen for the first time is trusted.
    pub fn drifted(&self, server: &str, definitions: &[(&str, Value)]) -> Result<Vec<bool>> {
        let db = self.trust_db()?;
        let both = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, row.get::<_, Option<String>>(1)?));
        let sql = "SELECT trusted, found FROM definitions WHERE server = ? AND tool = ?";
        let read = |tool: &str| db.prepare_cached(sql)?.query_row((server, tool), both);
        if definitions.iter().any(|(tool, _)| read(tool).is_err()) {
            let (all, sql) = (db.unchecked_transaction()?, "INSERT OR IGNORE INTO definitions VALUES (?, ?, ?, NULL)");
            definitions
                .iter()
                .try_for_each(|(tool, found)| all.execute(sql, (server, tool, found.to_string())).map(drop))?;
            all.commit()?;
        }
        let drifted = |(tool, found): &(&str, Value)| {
            let (trusted, noted) = read(tool)?;
            let mut trusted: crate::outcome::Object = serde_json::from_str(&trusted)?;
            // A definition from format 1 says nothing about its output, so that is seen for the first time.
            if let Some(output) = found.get("outputSchema").filter(|_| !trusted.contains_key("outputSchema")) {
                trusted.insert("outputSchema".into(), output.clone());
                let sql = "UPDATE definitions SET trusted = ? WHERE server = ? AND tool = ?";
                db.execute(sql, (serde_json::to_string(&trusted)?, server, tool))?;
            }
            let changed = (canonical(&trusted.into()) != canonical(found)).then(|| found.to_string());
            if changed != noted {
                db.execute("UPDATE definitions SET found = ? WHERE server = ? AND tool = ?", (&changed, server, tool))?;
            }
            Ok(changed.is_some())
        };
        definitions.iter().map(drifted).collect()
    }

    pub fn drifts(&self) -> Result<Vec<Drift>> {
        let db = self.trust_db()?;
        let mut query =
            db.prepare("SELECT server, tool, trusted, found FROM definitions WHERE found NOT NULL ORDER BY 1, 2")?;
        let read = |row: &rusqlite::Row| {
            let json = |column| Result::<Value>::Ok(serde_json::from_str(&row.get::<_, String>(column)?)?);
            Ok(Drift { server: row.get(0)?, tool: row.get(1)?, trusted: json(2)?, found: json(3)? })
        };
        query.query_and_then([], read)?.collect()
    }

    /// Trusts the definitions that were shown, whatever the server lists by now.
    pub fn trust(&self, drifts: &[&Drift]) -> Result<()> {
        let sql = "UPDATE definitions SET trusted = ?, found = NULL WHERE server = ? AND tool = ?";
        self.put_in_force(|db| {
            drifts.iter().try_for_each(|it| db.execute(sql, (it.found.to_string(), &it.server, &it.tool)).map(drop))
        })
    }

    pub fn last_listing(&self, server: &str, identity: &str) -> Result<Option<Vec<Value>>> {
        let sql = "SELECT tools FROM listings WHERE server = ? AND identity = ?";
        let tools: Option<String> = self.db()?.query_row(sql, (server, identity), |row| row.get(0)).optional()?;
        Ok(tools.map(|tools| serde_json::from_str(&tools)).transpose()?)
    }

    pub fn keep_listing(&self, server: &str, identity: &str, tools: &[Value]) -> Result<()> {
        let sql = "INSERT INTO listings VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET identity = ?2, tools = ?3 WHERE identity != ?2 OR tools != ?3";
        self.db()?.execute(sql, (server, identity, serde_json::to_string(tools)?))?;
        Ok(())
    }
}
